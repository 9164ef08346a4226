//! Full disks, closed pipes, stuck inputs and hostile names.

use std::ffi::OsStr;

use crate::support::{Place, Ran};

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
#[cfg(unix)]
fn a_failed_write_is_a_clear_error_and_leaves_no_half_file() {
    let place = Place::with_pictures(3);
    // A limit on file size stands in for a full disk: one item fits, and two do not.
    let export = r#""$0" export gone.png in --batch-size 2 --out"#;
    place
        .shell(&format!("ulimit -f 2000; {export} out"))
        .ends(2, "cannot write out/00001.safetensors");
    assert_eq!(place.names("out"), ["00000.safetensors"]);

    place.shell(&format!("{export} out --resume")).ends(1, "");
    place.shell(&format!("{export} whole")).ends(1, "");
    place.assert_same("out", "whole");
}

#[test]
#[cfg(unix)]
fn a_sheet_that_cannot_be_written_leaves_the_old_one() {
    let place = Place::new();
    place.write("out/sheet.png", "old");
    let samples = crate::support::SAMPLES;
    let show = format!(r#"ulimit -f 10; "$0" show "{samples}" --out out/sheet.png --overwrite"#);
    place.shell(&show).ends(2, "cannot write out/sheet.png");
    assert_eq!(Vec::from_iter(place.files("out")), [("sheet.png".into(), b"old".to_vec())]);
}

#[test]
fn a_reader_that_has_left_is_no_error_and_a_full_output_is_one() {
    let place = Place::with_pictures(1);
    for (arguments, status) in [("check gone.png", 1), ("bench in --json", 0), ("--help", 0)] {
        let mut command = place.command(arguments);
        command.stdout(closed_pipe());
        assert_eq!(Ran::from(command).ends(status, "").stderr, "");
    }
    #[cfg(target_os = "linux")]
    place.shell(r#""$0" check gone.png > /dev/full"#).ends(2, "cannot write to standard output");
}

#[test]
fn a_closed_standard_error_does_not_stop_an_export() {
    let place = Place::with_pictures(1);
    let mut command = place.command("export gone.png in --out out");
    command.stderr(closed_pipe());
    Ran::from(command).ends(1, "");
    assert_eq!(place.keys("out"), ["in/00.png"]);
}

#[test]
#[cfg(unix)]
fn an_input_that_never_ends_costs_only_itself() {
    for workers in ["1", "2 --processes"] {
        let place = Place::with_pictures(2);
        place.make_pipe("stuck.png");
        let export = "export stuck.png in --out out --timeout 3 --max-decoding-bytes 1";
        place.run(&format!("{export} --workers {workers}")).ends(1, "stuck.png: timeout");
        assert_eq!(place.keys("out"), ["in/00.png", "in/01.png"]);
    }
}

#[test]
fn a_name_cannot_drive_the_terminal_or_break_a_line() {
    let place = Place::with_pictures(1);
    let name = "a\x1b[2J\n\".png";
    let run = |arguments| {
        let mut command = place.command(arguments);
        command.arg(OsStr::new(name));
        Ran::from(command)
    };
    let listed = run("check").ends(1, "").stdout;
    assert!(listed.starts_with(r#"a\u{1b}[2J\n".png: read: "#) && listed.lines().count() == 1);
    assert!(!run("export in --out out").ends(1, "").stderr.contains('\x1b'));
    assert!(place.errors()[0].starts_with(name));
}
