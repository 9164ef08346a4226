//! S3, and the stores that speak its protocol: objects, and their list.

mod account;
mod context;

use std::io::{BufReader, Read};

use serde::Deserialize;
use ureq::http::HeaderMap;

use self::account::Account;
use super::http::request::{self, Response};
use super::remote::{MAX_PAGE_BYTES, Page};
use super::reply::bad_page;
use super::url::{self, Url};
use crate::{Fault, Kind, Stage};

const MAX_ERROR_BYTES: u64 = 1 << 16;

/// An object or a prefix, and whether the user's credentials may ask for it.
pub(super) struct InBucket<'a> {
    bucket: &'a str,
    key: &'a str,
    trusted: bool,
}

impl<'a> InBucket<'a> {
    pub fn new(url: Url<'a>, trusted: bool) -> Result<Self, Fault> {
        if url.login.is_some() || !url::is_word(url.host) {
            return Err(Fault::new(Stage::Read, "a name in S3 is s3://BUCKET/KEY"));
        }
        Ok(Self { bucket: url.host, key: url.path.strip_prefix('/').unwrap_or_default(), trusted })
    }

    pub fn ask(&self, range: Option<&str>) -> Result<Response, Fault> {
        // That request would list the bucket.
        if self.key.is_empty() {
            return Err(Fault::new(Stage::Read, "a bucket, not a file").of(Kind::Unsupported));
        }
        self.get(&url::encode_path(self.key), range)
    }

    /// One page of the objects under the prefix. `next` is the token that the page before gave.
    pub fn page(&self, next: Option<&str>) -> Result<Page, Fault> {
        let folder = self.key.strip_suffix('/').unwrap_or(self.key);
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let after = next.map(|token| format!("continuation-token={}&", url::encode(token)));
        let (after, wanted) = (after.unwrap_or_default(), url::encode(&prefix));
        let query = format!("?{after}encoding-type=url&list-type=2&prefix={wanted}");
        let xml = self.get(&query, None)?.into_body()?.into_bytes(MAX_PAGE_BYTES)?;
        let listing: Listing = quick_xml::de::from_reader(&xml[..]).map_err(bad_page)?;
        let next = listing.next_continuation_token.filter(|_| listing.is_truncated);
        if listing.is_truncated && next.is_none() {
            return Err(bad_page("it is cut short, and names no next page"));
        }
        let keys = listing.contents.into_iter().map(|Object { key }| match listing.encoding_type {
            Some(_) => url::decode(&key.replace('+', " ")).into_owned(),
            None => key,
        });
        // Consoles mark a folder with an empty object.
        let files = keys.filter(|key| !key.ends_with('/'));
        let paths = files.filter_map(|key| key.strip_prefix(&prefix).map(String::from));
        Ok(Page { paths: paths.collect(), next })
    }

    /// `target` follows the bucket's own URL.
    fn get(&self, target: &str, range: Option<&str>) -> Result<Response, Fault> {
        let account = Account::get()?;
        let send = |region: &str| {
            let url = format!("{}/{target}", account.bucket_url(self.bucket, region));
            let signature =
                if self.trusted { account.sign(&url, region)? } else { HeaderMap::new() };
            Ok::<_, Fault>((!signature.is_empty(), request::get(&url, signature, range)?))
        };
        let region = account.region_of(self.bucket);
        let (mut signed, mut response) = send(&region)?;
        if response.reply.check().is_err()
            && let Some(right) = response.reply.header("x-amz-bucket-region")
            && right != region
            && url::is_word(right)
        {
            account.move_bucket(self.bucket, right);
            (signed, response) = send(right)?;
        }
        response.accept(|response| {
            let Err(fault) = response.reply.check() else { return Ok(()) };
            let code = error_code(response).map(|code| format!(": {code}")).unwrap_or_default();
            let lacking = self.trusted && !signed && fault.kind == Kind::Denied;
            let advice = if lacking { "; no AWS credentials were found" } else { "" };
            Err(Fault { message: format!("{}{code}{advice}", fault.message), ..fault })
        })
    }
}

/// Such as `NoSuchKey`. The rest of the reply may quote the credentials.
fn error_code(response: &mut Response) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Refusal {
        code: String,
    }
    let xml = BufReader::new((&mut response.download).take(MAX_ERROR_BYTES));
    Some(quick_xml::de::from_reader::<_, Refusal>(xml).ok()?.code).filter(|code| url::is_word(code))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Object>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
}
