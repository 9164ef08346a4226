//! Brace patterns and globs: one input that names many.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::host::Host;
use super::names::{LeftOut, has_image_extension};
use super::walk::{Walker, entries};
use crate::store::Address;
use crate::{Error, Failure, Fault, Kind, Location, Stage};

/// The most names that one pattern may give, or folders that it may look into.
const MAX_NAMES: usize = 1_000_000;
const AS_A_SHELL_DOES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// What the braces in `input` spell out, as a shell would: `{0000..0099}` and `{train,val}`.
pub(super) fn expand_braces(input: &Location) -> Result<Vec<Location>, Error> {
    let Some(mut rest) = text_of(input) else { return Ok(vec![input.clone()]) };
    let mut names = vec![String::new()];
    while let Some((inside, after)) = rest.split_once('}') {
        let (before, choices) = match inside.rsplit_once('{').map(|(a, b)| (a, choices(b))) {
            Some((before, Some(choices))) => (before, choices),
            _ => (&rest[..=inside.len()], vec![String::new()]),
        };
        if names.len().saturating_mul(choices.len()) > MAX_NAMES {
            let why = format!("{input} gives more than {MAX_NAMES} names, which is the limit");
            return Err(Error::Invalid(why));
        }
        let each = |name| choices.iter().map(move |choice| format!("{name}{before}{choice}"));
        (names, rest) = (names.into_iter().flat_map(each).collect(), after);
    }
    let same_kind = |name: String| match input.as_path() {
        Some(_) => PathBuf::from(name).into(),
        None => Location::new(name),
    };
    Ok(names.into_iter().map(|name| same_kind(name + rest)).collect())
}

fn choices(inside: &str) -> Option<Vec<String>> {
    if inside.contains(',') {
        return Some(inside.split(',').map(String::from).collect());
    }
    let (first, last) = inside.split_once("..")?;
    let (from, to) = (first.parse::<u64>().ok()?, last.parse::<u64>().ok()?);
    let padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { first.len().max(last.len()) } else { 0 };
    let steps = 0..=from.abs_diff(to).min(MAX_NAMES as u64);
    let numbers = steps.map(|step| if from <= to { from + step } else { from - step });
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}

/// Whether `input` has wildcards. A web server cannot be listed, and there `?` starts a query.
pub(super) fn is_glob(input: &Location) -> bool {
    // A missing `photo[1].jpg` must not load as `photo1.jpg`.
    let wild = |text: &str| {
        text.contains(['*', '?']) || (text.contains('[') && !has_image_extension(text))
    };
    can_list(input) && text_of(input).is_some_and(wild)
}

pub(super) fn can_list(input: &Location) -> bool {
    !matches!(input.address(), Address::Web(_))
}

/// What a glob matches, in byte order. Only `**` crosses folders, and it matches files alone.
pub(super) async fn expand_glob(host: &impl Host, glob: &Location) -> Result<Vec<Location>, Fault> {
    let mut found = match glob.as_path() {
        Some(path) => local(host, path).await?.into_iter().map(Location::from).collect(),
        None => remote(host, text_of(glob).unwrap_or_default()).await?,
    };
    found.sort_by_cached_key(Location::to_string);
    Ok(found)
}

async fn remote(host: &impl Host, glob: &str) -> Result<Vec<Location>, Fault> {
    let fixed = &glob[..glob.find(['*', '?', '[']).unwrap_or_default()];
    let (folder, rest) = glob.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
    let (folder, pattern) = (Location::new(folder), compile(rest)?);
    let mut names = host.list(&folder).await?;
    names.retain(|name| pattern.matches_with(name, AS_A_SHELL_DOES));
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

async fn local(host: &impl Host, glob: &Path) -> Result<Vec<PathBuf>, Fault> {
    let (mut found, mut parts) = (vec![PathBuf::new()], glob.components());
    while let (rest, Some(part)) = (parts.as_path(), parts.next()) {
        let text = part.as_os_str().to_string_lossy();
        if text == "**" {
            return deep(host, found, &compile(&rest.to_string_lossy())?).await;
        }
        let is_last = parts.as_path().as_os_str().is_empty();
        let is_wild = matches!(part, Component::Normal(_)) && text.contains(['*', '?', '[']);
        let mut next = Vec::new();
        for folder in found {
            if !is_wild {
                let path = folder.join(part);
                match host.node(&path).await {
                    Err(fault) if fault.kind == Kind::NotFound => {}
                    _ => next.push(path),
                }
                continue;
            }
            let (pattern, here) = (compile(&text)?, Path::new(".").join(&folder));
            let listed = entries(host, &here, &mut LeftOut::default()).await;
            for (name, entry) in listed.map_err(|fault| fault.within(Location::from(&folder)))? {
                let matches = *name == *text || pattern.matches(&name.to_string_lossy());
                if matches && (is_last || entry.is_folder()) {
                    next.push(folder.join(name));
                }
            }
            if next.len() > MAX_NAMES {
                let why = format!("it matches more than {MAX_NAMES} names, which is the limit");
                return Err(Fault::new(Stage::Limits, why));
            }
        }
        found = next;
    }
    Ok(found)
}

async fn deep(
    host: &impl Host,
    folders: Vec<PathBuf>,
    pattern: &Pattern,
) -> Result<Vec<PathBuf>, Fault> {
    let mut found = Vec::new();
    for folder in folders {
        let root = Path::new(".").join(&folder);
        let mut walker = Walker::new(root.clone());
        while let Some(file) = walker.next(host).await {
            let file =
                file.map_err(|failure: Failure| Fault::from(failure.clone()).within(failure.key))?;
            let below = file.strip_prefix(&root).unwrap_or(&file);
            if pattern.matches_with(&below.to_string_lossy(), AS_A_SHELL_DOES) {
                found.push(folder.join(below));
            }
        }
    }
    Ok(found)
}

fn compile(glob: &str) -> Result<Pattern, Fault> {
    let unusable = |why| Fault::new(Stage::Read, format!("no such file, and not a glob: {why}"));
    Pattern::new(glob).map_err(|error| unusable(error.msg).of(Kind::NotFound))
}

fn text_of(input: &Location) -> Option<&str> {
    input.as_url().or_else(|| input.as_path()?.to_str())
}
