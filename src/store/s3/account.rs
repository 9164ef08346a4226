//! The user's AWS settings and credentials, found once for the process.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_executor::block_on;
use reqsign_aws_v4::{Credential, DefaultCredentialProvider, RequestSigner};
use reqsign_core::{Context, ProvideCredential, SignRequest, SigningCredential};
use ureq::http::{HeaderMap, Request};

use super::context;
use super::profile::Profile;
use crate::store::http::client::bad_request;
use crate::store::http::lock;
use crate::store::reply::unreachable;
use crate::{Fault, Kind, Stage};

/// How long it stands that there are no credentials. Looking for them can take seconds.
const ANONYMOUS_FOR: Duration = Duration::from_secs(300);

pub(super) struct Account {
    context: Context,
    provider: DefaultCredentialProvider,
    endpoint: Option<String>,
    region: String,
    /// The buckets that turned out to be in other regions.
    regions: Mutex<HashMap<String, String>>,
    identity: Mutex<Identity>,
}

enum Identity {
    Unknown,
    AnonymousSince(Instant),
    Known(Credential),
}

impl Account {
    pub fn get() -> Result<&'static Self, Fault> {
        static ACCOUNT: OnceLock<Result<Account, Fault>> = OnceLock::new();
        ACCOUNT.get_or_init(Self::load).as_ref().map_err(Fault::clone)
    }

    fn load() -> Result<Self, Fault> {
        let context = context::new();
        let profile = Profile::load(&context)?;
        let (endpoint, region) = (profile.endpoint()?, profile.region());
        Ok(Self {
            provider: DefaultCredentialProvider::new(),
            endpoint: endpoint.map(|url| url.trim_end_matches('/').into()),
            region: region.unwrap_or("us-east-1".into()),
            regions: Mutex::default(),
            identity: Mutex::new(Identity::Unknown),
            context,
        })
    }

    pub fn bucket_url(&self, bucket: &str, region: &str) -> String {
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        // Amazon's certificates cover one more label of a host name, and no odd ones.
        let is_label = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        match &self.endpoint {
            Some(endpoint) => format!("{endpoint}/{bucket}"),
            None if is_label => format!("https://{bucket}.s3.{region}.{domain}"),
            None => format!("https://s3.{region}.{domain}/{bucket}"),
        }
    }

    pub fn region_of(&self, bucket: &str) -> String {
        lock(&self.regions).get(bucket).unwrap_or(&self.region).clone()
    }

    pub fn move_bucket(&self, bucket: &str, region: &str) {
        lock(&self.regions).insert(bucket.into(), region.into());
    }

    /// The headers that sign a GET of `url`. A user without credentials gets none.
    pub fn sign(&self, url: &str, region: &str) -> Result<HeaderMap, Fault> {
        let Some(credential) = self.credential()? else { return Ok(HeaderMap::new()) };
        let (mut request, ()) = Request::get(url).body(()).map_err(|_| bad_request())?.into_parts();
        let signer = RequestSigner::new("s3", region);
        block_on(signer.sign_request(&self.context, &mut request, Some(&credential), None))
            .map_err(refused)?;
        Ok(request.headers)
    }

    fn credential(&self) -> Result<Option<Credential>, Fault> {
        let mut identity = lock(&self.identity);
        match &*identity {
            Identity::Known(credential) if credential.is_valid() => {
                return Ok(Some(credential.clone()));
            }
            Identity::AnonymousSince(then) if then.elapsed() < ANONYMOUS_FOR => return Ok(None),
            _ => {}
        }
        let found = block_on(self.provider.provide_credential(&self.context)).map_err(refused)?;
        *identity = match (&found, &*identity) {
            (Some(credential), _) => Identity::Known(credential.clone()),
            (None, Identity::Known(_)) => {
                return Err(unreachable("the AWS credentials have expired, and were not renewed"));
            }
            (None, _) => Identity::AnonymousSince(Instant::now()),
        };
        Ok(found)
    }
}

fn refused(error: reqsign_core::Error) -> Fault {
    let kind = if error.is_retryable() { Kind::Unavailable } else { Kind::Denied };
    Fault::new(Stage::Read, format!("the AWS credentials: {error}")).of(kind)
}
