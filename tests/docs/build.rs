//! Turns each `rust` block of the README, the manual and the released manual into a function.
//!
//! A block sees `patchfeed::*`, and comes after the statements of `setup/PAGE.rs.in`, which make what
//! its page takes for granted. If it defines a function NAME, `calls/NAME.rs.in` follows it. One that is marked `no_run` is only compiled.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    for watched in ["../../README.md", "../../docs", "../released/manual", "setup", "calls"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut pages = vec![PathBuf::from("../../README.md")];
    for entry in fs::read_dir("../../docs")?.chain(fs::read_dir("../released/manual")?) {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    pages.sort();

    let mut list = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let setup = statements("setup", &name)?;
        let name = if page.starts_with("../released") { format!("released-{name}") } else { name };
        for Block { line, runs, code } in blocks(&fs::read_to_string(&page)?) {
            if code.contains("hdf5") && !cfg!(feature = "hdf5") {
                continue;
            }
            // The compiler's messages name this file, and so the page and the line.
            let file = out.join(format!("{name}-{line}.rs"));
            fs::write(&file, function(&setup, &code)?)?;
            writeln!(
                list,
                "Example {{ name: \"{name}:{line}\", runs: {runs}, run: include!({file:?}) }},"
            )
            .expect("a string takes any text");
        }
    }
    fs::write(out.join("examples.rs"), format!("&[{list}]"))
}

struct Block {
    line: usize,
    runs: bool,
    code: String,
}

fn blocks(page: &str) -> Vec<Block> {
    let mut lines = (1..).zip(page.lines().map(str::trim_start));
    let mut found = Vec::new();
    while let Some((line, text)) = lines.next() {
        if let Some(marks) = text.strip_prefix("```rust") {
            let code = lines.by_ref().map(|(_, text)| text).take_while(|text| *text != "```");
            let code = code.collect::<Vec<_>>().join("\n");
            found.push(Block { line, runs: marks != ",no_run", code });
        }
    }
    found
}

fn function(setup: &str, code: &str) -> io::Result<String> {
    let names = code.split("fn ").skip(1).filter_map(|rest| Some(rest.split_once('(')?.0));
    let calls = names.map(|name| statements("calls", name)).collect::<io::Result<String>>()?;
    let body = format!("things::pictures(\"samples\")?;\n{setup}{{\n{code}\n{calls}}}");
    Ok(format!("|| futures_lite::future::block_on(async {{\n{body}\nOutcome::Ok(())\n}})"))
}

fn statements(folder: &str, name: &str) -> io::Result<String> {
    let file = Path::new(folder).join(format!("{name}.rs.in"));
    if file.exists() { fs::read_to_string(file) } else { Ok(String::new()) }
}
