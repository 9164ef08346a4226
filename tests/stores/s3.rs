//! S3, against MinIO, which `scripts/setup minio` installs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use patchfeed::{Kind, Location};

use crate::server::{Reply, Server};
use crate::user::User;
use crate::{assert_fault, noise};

const ID: &str = "patchfeed-id";
const SECRET: &str = "patchfeed-secret";
const ODD_KEY: &str = "odd/a b+c%20&<é>?#=.tar";

pub struct Minio {
    process: Child,
    pub url: String,
    _folder: tempfile::TempDir,
}

impl Minio {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut process = Command::new("minio")
            .args(["server", "--address", &address, "--certs-dir"])
            .args([folder.path().join("certs"), folder.path().join("data")])
            .envs([("MINIO_ROOT_USER", ID), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off"), ("MINIO_CI_CD", "on")])
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("minio is on PATH after `scripts/setup minio` and `. scripts/env`");
        let mut said = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let minio = Self { process, url: format!("http://{address}"), _folder: folder };
        assert!(said.any(|line| line.starts_with("API:")), "minio did not start");
        std::thread::spawn(move || said.count());
        minio
    }

    /// curl signs these, so that what is read was not put there by the code under test.
    pub fn put(&self, path: &str, bytes: &[u8]) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let output = Command::new("curl")
            .args(["-sS", "--fail-with-body", "--noproxy", "*", "-X", "PUT"])
            .args(["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", &format!("{ID}:{SECRET}")])
            .args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data-binary"])
            .args([format!("@{}", file.path().display()), format!("{}/{path}", self.url)])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub fn with_keys(user: &User) -> User {
    user.with("AWS_ACCESS_KEY_ID", ID).with("AWS_SECRET_ACCESS_KEY", SECRET)
}

#[test]
fn objects_are_read_and_listed_whatever_their_names() {
    let minio = Minio::start();
    minio.put("birds", b"");
    minio.put("birds/odd/a%20b%2Bc%2520%26%3C%C3%A9%3E%3F%23%3D.tar", &noise(1000));
    for name in ["oddity", "odd/folder/", "odd/empty"] {
        minio.put(&format!("birds/{name}"), b"");
    }
    let user = with_keys(&User::new()).with("AWS_ENDPOINT_URL", &minio.url);
    let url = format!("s3://birds/{ODD_KEY}");
    assert_eq!(user.read(url.as_str()).unwrap(), noise(1000));
    assert_eq!(user.range(&url, 500..600).unwrap(), noise(1000)[500..600]);
    assert_eq!(user.range("s3://birds/odd/empty", 0..0).unwrap(), b"");
    assert_eq!(user.list("s3://birds/odd").unwrap(), [&ODD_KEY[4..], "empty"]);
    assert_eq!(user.list("s3://birds/none/").unwrap(), [""; 0]);
    assert_fault(user.read("s3://birds/none"), Kind::NotFound, "NoSuchKey");
    assert_fault(user.list("s3://none"), Kind::NotFound, "NoSuchBucket");

    // MinIO's pages, like Amazon's, hold 1000 names.
    minio.put("birds/many/[0000-1000]", b"");
    let names: Vec<_> = (0..=1000).map(|number| format!("{number:04}")).collect();
    assert_eq!(user.list("s3://birds/many").unwrap(), names);
}

#[test]
fn credentials_come_from_the_usual_places_and_only_for_what_the_user_named() {
    let minio = Minio::start();
    minio.put("birds", b"");
    minio.put("birds/wren", b"wren");
    let user = User::new().with("AWS_ENDPOINT_URL_S3", &minio.url);
    assert_fault(user.read("s3://birds/wren"), Kind::Denied, "no AWS credentials were found");
    let wrong = with_keys(&user).with("AWS_SECRET_ACCESS_KEY", "wrong");
    assert_fault(wrong.read("s3://birds/wren"), Kind::Denied, "SignatureDoesNotMatch");
    let named = Location::new("table.csv").named_inside("s3://birds/wren").unwrap();
    assert_fault(with_keys(&user).read(named), Kind::Denied, "asked without credentials");

    let user = User::new();
    let write = |name, text: String| fs::write(user.home().join(".aws").join(name), text).unwrap();
    fs::create_dir(user.home().join(".aws")).unwrap();
    write(
        "credentials",
        format!("[default]\naws_access_key_id={ID}\naws_secret_access_key={SECRET}"),
    );
    write(
        "keys",
        format!(r#"{{"Version": 1, "AccessKeyId": "{ID}", "SecretAccessKey": "{SECRET}"}}"#),
    );
    let endpoint = format!("endpoint_url = {}", minio.url);
    let process = format!("credential_process = /bin/cat {}/.aws/keys", user.home().display());
    write("config", format!("[default]\n{endpoint}\n[profile tool]\n{endpoint}\n{process}"));
    for profile in ["default", "tool"] {
        assert_eq!(user.with("AWS_PROFILE", profile).read("s3://birds/wren").unwrap(), b"wren");
    }
}

#[test]
fn a_bucket_in_another_region_is_followed_and_a_redirect_gets_no_credentials() {
    let other = Server::start(|request| Reply::range(request, b"bytes"));
    let elsewhere = other.url.clone();
    let s3 = Server::start(move |request| match request.header("authorization") {
        Some(signed) if signed.contains("/eu-north-1/") => {
            Reply::new(307, "").with("location", &elsewhere)
        }
        _ => Reply::new(301, "").with("x-amz-bucket-region", "eu-north-1"),
    });
    let user = with_keys(&User::new()).with("AWS_SESSION_TOKEN", "session");
    assert_eq!(user.with("AWS_ENDPOINT_URL", &s3.url).read("s3://birds/wren").unwrap(), b"bytes");
    assert_eq!(s3.requests()[1].header("x-amz-security-token"), Some("session"));
    let names: Vec<_> = other.requests().remove(0).headers.into_keys().collect();
    assert!(
        !names.iter().any(|name| name == "authorization" || name.starts_with("x-amz")),
        "{names:?}"
    );
}

#[test]
fn the_endpoint_is_the_one_that_boto3_takes() {
    // It is also the proxy, so that a request for Amazon comes to it and goes no further.
    let server = Server::start(|request| match request.path.strip_suffix("/birds/wren") {
        Some(endpoint) => Reply::new(200, &endpoint[1..]),
        None => Reply::new(502, ""),
    });
    let (url, user) = (&server.url, with_keys(&User::new()).with("https_proxy", &server.url));
    let config = format!(
        "[profile default]\nendpoint_url = {url}/profile\n\
         [profile both]\nendpoint_url = {url}/profile\nservices = own\n\
         [profile other]\nendpoint_url = {url}/profile\nservices = not-s3\n\
         [profile lost]\nservices = none\n\
         [profile deaf]\nservices = own\nignore_configured_endpoint_urls = True\n\
         [services own]\nsts =\n  endpoint_url = {url}/sts\ns3 =\n  a = b\n  endpoint_url = {url}/services\n\
         [services not-s3]\nsts =\n  endpoint_url = {url}/sts\n"
    );
    fs::create_dir(user.home().join(".aws")).unwrap();
    fs::write(user.home().join(".aws/config"), config).unwrap();
    let both = user.with("AWS_PROFILE", "both");
    let global = both.with("AWS_ENDPOINT_URL", format!("{url}/global"));
    for (user, endpoint) in [
        (user.clone(), "profile"),
        (user.with("AWS_PROFILE", "other"), "profile"),
        (user.with("AWS_DEFAULT_PROFILE", "both"), "services"),
        (both.with("AWS_ENDPOINT_URL", ""), "services"),
        (global.clone(), "global"),
        (global.with("AWS_ENDPOINT_URL_S3", format!("{url}/s3")), "s3"),
    ] {
        assert_eq!(String::from_utf8(user.read("s3://birds/wren").unwrap()).unwrap(), endpoint);
    }
    server.requests();
    for user in [
        user.with("AWS_PROFILE", "deaf"),
        global.with("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"),
    ] {
        assert_fault(user.read("s3://birds/wren"), Kind::Unavailable, "502");
        assert_eq!(server.requests()[0].path, "birds.s3.us-east-1.amazonaws.com:443");
    }
    for (profile, why) in [("lost", "no [services none]"), ("typo", "profile typo was not found")] {
        assert_fault(user.with("AWS_PROFILE", profile).read("s3://birds/wren"), Kind::Other, why);
    }
}

#[test]
fn a_400_may_pass_or_not_by_its_code_and_a_key_is_sent_as_it_is() {
    let s3 = Server::start(|request| {
        let code = request.path.strip_prefix("/birds/a/../").unwrap();
        Reply::new(400, format!("<?xml version=\"1.0\"?><Error><Code>{code}</Code></Error>"))
    });
    let user = with_keys(&User::new()).with("AWS_ENDPOINT_URL", &s3.url);
    for (code, kind) in [("RequestTimeout", Kind::Unavailable), ("InvalidArgument", Kind::Other)] {
        assert_fault(user.read(format!("s3://birds/a/../{code}")), kind, code);
    }
}
