//! S3, and the stores that speak its protocol: objects, and their list.

mod account;
mod context;
mod profile;

use serde::Deserialize;
use ureq::http::HeaderMap;

use self::account::Account;
use super::http::request::{self, Response};
use super::names;
use super::pages::{MAX_PAGE_BYTES, Page};
use super::reply::bad_page;
use crate::{Fault, Kind, Stage};

/// An object or a prefix, and whether the user's credentials may ask for it.
pub(super) struct InBucket<'a> {
    bucket: &'a str,
    key: &'a str,
    trusted: bool,
}

impl<'a> InBucket<'a> {
    pub fn new(name: &'a str, trusted: bool) -> Result<Self, Fault> {
        let name = names::strip_scheme(name, "s3://").unwrap_or_default();
        let (bucket, key) = name.split_once('/').unwrap_or((name, ""));
        if !names::is_word(bucket) {
            return Err(Fault::new(Stage::Read, "a name in S3 is s3://BUCKET/KEY"));
        }
        Ok(Self { bucket, key, trusted })
    }

    pub fn ask(&self, range: Option<&str>) -> Result<Response, Fault> {
        // That request would list the bucket.
        if self.key.is_empty() {
            return Err(Fault::new(Stage::Read, "a bucket, not a file").of(Kind::Unsupported));
        }
        self.get(&names::encode_path(self.key), range)
    }

    /// One page of the objects under the prefix. `next` is the token that the page before gave.
    pub fn page(
        &self,
        next: Option<&str>,
        heard: impl FnOnce(Response) -> Response,
    ) -> Result<Page, Fault> {
        let folder = self.key.strip_suffix('/').unwrap_or(self.key);
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let after = next.map(|token| format!("continuation-token={}&", names::encode(token)));
        let (after, wanted) = (after.unwrap_or_default(), names::encode(&prefix));
        let query = format!("?{after}encoding-type=url&list-type=2&prefix={wanted}");
        let mut response = heard(self.get(&query, None)?);
        self.check(&mut response)?;
        let xml = response.into_body()?.into_bytes(MAX_PAGE_BYTES)?;
        let listing: Listing = quick_xml::de::from_reader(&xml[..]).map_err(bad_page)?;
        let next = listing.next_continuation_token.filter(|_| listing.is_truncated);
        if listing.is_truncated && next.is_none() {
            return Err(bad_page("it is cut short, and names no next page"));
        }
        let keys = listing.contents.into_iter().map(|Object { key }| match listing.encoding_type {
            Some(_) => names::decode(&key.replace('+', " ")).into_owned(),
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
            request::get(&url, signature, range)
        };
        let region = account.region_of(self.bucket);
        let response = send(&region)?;
        if response.reply.check().is_err()
            && let Some(right) = response.reply.header("x-amz-bucket-region")
            && right != region
            && names::is_word(right)
        {
            account.move_bucket(self.bucket, right);
            return send(right);
        }
        Ok(response)
    }

    /// As `Reply::check`, with S3's own word for a refusal.
    pub fn check(&self, response: &mut Response) -> Result<(), Fault> {
        let Err(fault) = response.reply.check() else { return Ok(()) };
        response.read_refusal();
        let code = response.reply.code().map(|code| format!(": {code}")).unwrap_or_default();
        let lacking = self.trusted && !response.had_credentials && fault.kind == Kind::Denied;
        let advice = if lacking { "; no AWS credentials were found" } else { "" };
        Err(Fault { message: format!("{}{code}{advice}", fault.message), ..fault })
    }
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
