//! The endpoint and the region that the user's AWS settings give, in boto3's order of precedence.

use std::collections::BTreeMap;
use std::fs;

use ini::{Ini, ParseOption};
use reqsign_core::Context;

use crate::{Fault, Stage};

type Section = BTreeMap<String, String>;

/// The variables and files, as they are for the chosen profile.
pub(super) struct Profile<'a> {
    context: &'a Context,
    config: Ini,
    own: Section,
}

impl<'a> Profile<'a> {
    pub fn load(context: &'a Context) -> Result<Self, Fault> {
        let config = read(context, "AWS_CONFIG_FILE", "~/.aws/config")?;
        let credentials = read(context, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?;
        let name = variable(context, "AWS_PROFILE").unwrap_or("default".into());
        let plain = section(&config, "default").filter(|_| name == "default");
        let sections =
            [plain, section(&config, &format!("profile {name}")), section(&credentials, &name)];
        // With keys in the environment, requests would be signed and go to Amazon.
        if name != "default" && sections.iter().all(Option::is_none) {
            return Err(invalid(format!("the profile {name} was not found")));
        }
        Ok(Self { context, config, own: sections.into_iter().flatten().flatten().collect() })
    }

    pub fn region(&self) -> Option<String> {
        variable(self.context, "AWS_REGION")
            .or_else(|| self.setting("AWS_DEFAULT_REGION", "region"))
    }

    /// `None` stands for Amazon's.
    pub fn endpoint(&self) -> Result<Option<String>, Fault> {
        let ignore =
            self.setting("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls");
        if ignore.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let variables = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"];
        match variables.into_iter().find_map(|name| variable(self.context, name)) {
            Some(url) => Ok(Some(url)),
            None => Ok(self.of_service()?.or_else(|| self.own.get("endpoint_url").cloned())),
        }
    }

    /// The `endpoint_url` under `s3` in the profile's `services` section.
    fn of_service(&self) -> Result<Option<String>, Fault> {
        let Some(name) = self.own.get("services") else { return Ok(None) };
        let services = section(&self.config, &format!("services {name}"));
        let services = services.ok_or_else(|| invalid(format!("there is no [services {name}]")))?;
        let settings = services.get("s3").into_iter().flat_map(|nested| nested.lines());
        let url = settings
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim() == "endpoint_url");
        Ok(url.map(|(_, url)| url.trim().to_owned()).filter(|url| !url.is_empty()))
    }

    fn setting(&self, name: &str, key: &str) -> Option<String> {
        variable(self.context, name).or_else(|| self.own.get(key).cloned())
    }
}

fn variable(context: &Context, name: &str) -> Option<String> {
    context.env_var(name).filter(|value| !value.is_empty())
}

/// A file that cannot be read has no sections.
fn read(context: &Context, name: &str, usual: &str) -> Result<Ini, Fault> {
    let path = variable(context, name).unwrap_or(usual.into());
    let text = context.expand_home_dir(&path).and_then(|path| fs::read_to_string(path).ok());
    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        ..ParseOption::default()
    };
    // The library's message may quote a key.
    Ini::load_from_str_opt(&text.unwrap_or_default(), options)
        .map_err(|error| invalid(format!("{path} cannot be read, at line {}", error.line)))
}

/// The settings that have a value, by their names in lower case.
fn section(file: &Ini, title: &str) -> Option<Section> {
    let is_it = |own: &str| own.replace('"', "").split_whitespace().eq(title.split_whitespace());
    let (_, settings) = file.iter().find(|(own, _)| own.is_some_and(is_it))?;
    let set = settings.iter().filter(|(_, value)| !value.is_empty());
    Some(set.map(|(key, value)| (key.to_ascii_lowercase(), value.into())).collect())
}

fn invalid(why: String) -> Fault {
    Fault::new(Stage::Read, format!("the AWS settings: {why}"))
}
