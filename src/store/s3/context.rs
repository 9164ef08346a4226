//! The files, programs, requests and hashes that reqsign needs to find credentials and to sign.
//!
//! Its traits are asynchronous. These block, as all of a store does.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Env, Error, FileRead, HttpSend, OsEnv, Result,
};
use ring::{digest, hmac};
use ureq::http::{Request, Response};

use crate::Fault;
use crate::store::Body;
use crate::store::http::client;

const MAX_REPLY_BYTES: u64 = 1 << 20;

pub(super) fn new() -> Context {
    let context = Context::new().with_env(Blocking).with_crypto(Blocking);
    context.with_file_read(Blocking).with_command_execute(Blocking).with_http_send(Blocking)
}

#[derive(Debug)]
struct Blocking;

impl Env for Blocking {
    /// boto3 has a second name for the profile, and takes it first.
    fn var(&self, name: &str) -> Option<String> {
        let other =
            OsEnv.var("AWS_DEFAULT_PROFILE").filter(|set| name == "AWS_PROFILE" && !set.is_empty());
        other.or_else(|| OsEnv.var(name))
    }

    fn vars(&self) -> HashMap<String, String> {
        let profile = self.var("AWS_PROFILE").map(|name| ("AWS_PROFILE".into(), name));
        OsEnv.vars().into_iter().chain(profile).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        OsEnv.home_dir()
    }
}

impl FileRead for Blocking {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(path).map_err(|error| Error::unexpected(path).with_source(error))
    }
}

impl CommandExecute for Blocking {
    async fn command_execute(&self, program: &str, args: &[&str]) -> Result<CommandOutput> {
        let output = Command::new(program).args(args).stdin(Stdio::null()).output();
        let output =
            output.map_err(|error| Error::command_unavailable(program).with_source(error))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

impl HttpSend for Blocking {
    async fn http_send(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let exchange = || {
            let request = request.map(Vec::from);
            // Only the machine's own metadata services are asked without TLS.
            let response = match request.uri().scheme_str() {
                Some("http") => client::send_nearby(request),
                _ => client::send(request),
            };
            let (head, download) = response?.into_parts();
            let body = Body::new(download, None).into_bytes(MAX_REPLY_BYTES)?;
            Ok(Response::from_parts(head, body.into()))
        };
        exchange().map_err(|fault: Fault| {
            let passing = fault.is_passing();
            Error::unexpected(fault.message).set_retryable(passing)
        })
    }
}

impl CryptoProvider for Blocking {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn sized<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash of another length"))
}
