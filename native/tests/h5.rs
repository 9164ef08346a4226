//! `patchfeed h5` and `FILE::DATASET` inputs, run as a user would.

use std::path::Path;
use std::process::Command;

/// The exit status, standard output and standard error.
fn run(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_patchfeed"));
    let output = command.args(line.split(' ')).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[cfg(not(feature = "hdf5"))]
mod unlinked {
    #[test]
    fn every_use_of_hdf5_says_how_to_get_it() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.h5"), "").unwrap();
        for line in ["h5 ls a.h5", "h5 export a.h5 --out x", "export a.h5::rows --out x"] {
            let (status, _, said) = super::run(folder.path(), line);
            assert!(status == 2 && said.contains("--features hdf5"), "{line}: {said}");
        }
    }
}

#[cfg(feature = "hdf5")]
mod linked {
    use std::collections::BTreeMap;
    use std::fs;
    use std::path::Path;

    use hdf5::types::{FixedAscii, VarLenArray, VarLenUnicode};
    use safetensors::{Dtype, SafeTensors};
    use tempfile::TempDir;

    use super::run;

    /// A folder that holds a.h5.
    fn folder_with(write: impl FnOnce(&hdf5::File) -> hdf5::Result<()>) -> TempDir {
        let folder = TempDir::new().unwrap();
        let mut options = hdf5::File::with_options();
        // A child that another test is starting would inherit the lock for a moment.
        options.with_fapl(|access| access.file_locking(false));
        write(&options.create(folder.path().join("a.h5")).unwrap()).unwrap();
        folder
    }

    fn small_file() -> TempDir {
        folder_with(|file| {
            file.new_dataset_builder().with_data(&[true, false, true]).create("a/flags")?;
            let wide = file.new_dataset::<i32>().shape([2, 2]).chunk([1, 2]).shuffle().lzf();
            wide.create("b")?.write_raw(&[1, 2, 3, 4])?;
            file.link_soft("b", "link")
        })
    }

    fn tensors(path: &Path) -> BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)> {
        let bytes = fs::read(path).unwrap();
        let file = SafeTensors::deserialize(&bytes).unwrap();
        let owned =
            |it: safetensors::tensor::TensorView| (it.dtype(), it.shape().into(), it.data().into());
        file.iter().map(|(name, tensor)| (name.into(), owned(tensor))).collect()
    }

    #[test]
    fn ls_shows_type_shape_and_storage() {
        let (status, listed, _) = run(small_file().path(), "h5 ls a.h5");
        let lines = [
            "a/flags  bool            [3]",
            "b        int32           [2, 2]            chunks [1, 2], shuffle, lzf",
            "link     int32           [2, 2]            chunks [1, 2], shuffle, lzf  (soft link)",
        ];
        assert_eq!((status, listed.lines().collect()), (0, lines.to_vec()));
    }

    #[test]
    fn a_name_cannot_drive_the_terminal() {
        let folder = folder_with(|file| file.new_dataset::<u8>().create("a\x1b[2J\nb").map(drop));
        let (_, listed, _) = run(folder.path(), "h5 ls a.h5");
        assert!(listed.starts_with(r"a\u{1b}[2J\nb"), "{listed}");
    }

    #[test]
    fn export_without_keys_writes_every_dataset_in_format_version_1() {
        let folder = small_file();
        let (status, _, said) = run(folder.path(), "h5 export a.h5 --out x");
        assert!(
            status == 0 && said.contains("1 soft link") && said.contains("2 tensors"),
            "{said}"
        );
        let numbers = [1, 2, 3, 4].map(i32::to_le_bytes).concat();
        let expected = [
            ("a/flags".into(), (Dtype::BOOL, vec![3], vec![1, 0, 1])),
            ("b".into(), (Dtype::I32, vec![2, 2], numbers)),
        ];
        assert_eq!(tensors(&folder.path().join("x")), expected.into());
        let (_, header) =
            SafeTensors::read_metadata(&fs::read(folder.path().join("x")).unwrap()).unwrap();
        assert_eq!(header.metadata().as_ref().unwrap()["version"], "1");
    }

    fn metadata(path: &Path, name: &str) -> serde_json::Value {
        let (_, header) = SafeTensors::read_metadata(&fs::read(path).unwrap()).unwrap();
        serde_json::from_str(&header.metadata().as_ref().unwrap()[name]).unwrap()
    }

    #[test]
    fn keys_and_lists_keep_their_order_whatever_the_types_on_threads_and_processes() {
        let folder = small_file();
        let [x, y] = ["x", "y"].map(|name| folder.path().join(name));
        fs::write(folder.path().join("keys"), "\u{feff}absent\r\n\r\nlink \r\n").unwrap();
        assert_eq!(run(folder.path(), "h5 export a.h5 a/flags @keys b --out x").0, 1);
        assert_eq!(metadata(&x, "keys"), serde_json::json!(["a/flags", "link", "b"]));
        let errors = metadata(&x, "errors");
        assert_eq!([&errors[0]["key"], &errors[0]["kind"]], ["absent", "not_found"]);
        let (status, _, said) =
            run(folder.path(), "h5 export a.h5 a/flags @keys b --out y --processes");
        assert_eq!((status, said.lines().count()), (1, 2), "{said}");
        assert!(fs::read(x).unwrap() == fs::read(y).unwrap());
    }

    #[test]
    fn an_empty_list_is_not_the_whole_file() {
        let folder = small_file();
        let (status, _, said) = run(folder.path(), "h5 export a.h5 @- --out x");
        assert!(status == 2 && said.contains("no keys in @-"), "{said}");
    }

    #[test]
    fn a_group_is_listed_and_exported_under_each_of_its_names_and_a_loop_is_shown() {
        let folder = folder_with(|file| {
            file.new_dataset::<u8>().create("a/x")?;
            file.link_hard("a", "b").and(file.link_hard("/", "a/up"))
        });
        let (_, listed, _) = run(folder.path(), "h5 ls a.h5");
        let names = Vec::from_iter(listed.lines().map(|line| line.split(' ').next().unwrap()));
        assert_eq!(names, ["a/up", "a/x", "b/up", "b/x"]);
        let (status, _, said) = run(folder.path(), "h5 export a.h5 --out x");
        assert!(status == 0 && said.contains("such as a/up"), "{said}");
        assert_eq!(metadata(&folder.path().join("x"), "keys"), serde_json::json!(["a/x", "b/x"]));
    }

    #[test]
    fn ls_ends_quietly_when_its_reader_has_left() {
        let folder = small_file();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_patchfeed"));
        command.args(["h5", "ls", "a.h5"]).current_dir(&folder).stdout(std::io::pipe().unwrap().1);
        let ended = command.output().unwrap();
        assert!(ended.status.success() && ended.stderr.is_empty());
    }

    #[test]
    fn a_row_is_named_by_its_key_and_a_repeated_key_is_written_once() {
        let folder = small_file();
        assert_eq!(run(folder.path(), "h5 export a.h5 link link --row 1 --workers 0 --out x").0, 0);
        let row = (Dtype::I32, vec![2], [3, 4].map(i32::to_le_bytes).concat());
        assert_eq!(tensors(&folder.path().join("x")), [("link".into(), row)].into());
    }

    #[test]
    fn a_large_dataset_is_joined_from_pieces_and_one_that_fails_midway_is_left_out() {
        const MARK: &[u8; 8] = b"damageme";
        let values: Vec<u64> = (0..2_400_000).collect();
        let folder = folder_with(|file| {
            // Tall chunks, so that a piece is not one run of the output.
            let create = |name| {
                file.new_dataset::<u64>()
                    .shape([4000, 600])
                    .chunk([3000, 50])
                    .fletcher32()
                    .create(name)
            };
            let damaged = create("damaged")?;
            damaged.write_raw(&values)?;
            damaged.write_slice(&[u64::from_le_bytes(*MARK)], (3999, 599..))?;
            create("sound")?.write_raw(&values)
        });
        let path = folder.path().join("a.h5");
        let mut bytes = fs::read(&path).unwrap();
        let at = bytes.windows(8).position(|window| window == MARK).unwrap();
        bytes[at] ^= 1;
        fs::write(path, bytes).unwrap();

        let (status, _, said) = run(folder.path(), "h5 export a.h5 --out x");
        assert_eq!(status, 1);
        assert!(
            said.starts_with("damaged: decode: the chunk at [3000, 550] fails its Fletcher-32"),
            "{said}"
        );
        let expected = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        assert!(
            tensors(&folder.path().join("x"))
                == [("sound".into(), (Dtype::U64, vec![4000, 600], expected))].into()
        );
    }

    #[test]
    fn each_bad_key_gets_one_line_and_libhdf5_prints_nothing() {
        let folder = folder_with(|file| {
            file.new_dataset::<u8>().create("good")?;
            file.new_dataset::<u8>().create("__metadata__")?;
            file.new_dataset::<VarLenUnicode>().create("group/text")?;
            file.new_dataset::<u8>().shape(1_usize << 40).chunk(64).create("vast")?;
            file.link_soft("gone", "dangling")
        });
        let bad = ["absent", "group", "group/text", "vast", "dangling", "__metadata__"];
        let (status, out, said) =
            run(folder.path(), &format!("h5 export a.h5 good {} --out x", bad.join(" ")));
        let starts: Vec<&str> = said.lines().map(|line| line.split(": ").next().unwrap()).collect();
        assert_eq!(starts, [&bad[..], &["wrote 1 tensor to x; 6 keys failed"]].concat());
        assert_eq!((status, out.as_str(), tensors(&folder.path().join("x")).len()), (1, "", 1));

        assert_eq!(run(folder.path(), "h5 export a.h5 absent --out y").0, 1);
        assert!(!folder.path().join("y").exists());
    }

    #[test]
    fn nothing_starts_on_a_bad_file_or_over_existing_output() {
        let folder = small_file();
        fs::write(folder.path().join("x"), "precious").unwrap();
        for (line, words) in [
            ("h5 ls x", "x: not an HDF5 file"),
            ("h5 export absent.h5 --out y", "absent.h5"),
            ("h5 export a.h5 --out x", "--overwrite"),
            ("h5 export a.h5 --out ./a.h5 --overwrite", "the file to be read"),
            ("h5 export a.h5 --out y --timeout=-1", "--timeout"),
        ] {
            let (status, _, said) = run(folder.path(), line);
            assert!(status == 2 && said.contains(words), "{line}: {said}");
        }
        assert_eq!(fs::read(folder.path().join("x")).unwrap(), b"precious");
        assert_eq!(run(folder.path(), "h5 export a.h5 --out x --overwrite").0, 0);
    }

    #[test]
    fn the_labels_and_captions_beside_pictures_become_their_fields() {
        let folder = folder_with(|file| {
            let new = || file.new_dataset_builder();
            file.new_dataset::<u8>().shape([2, 16, 16, 3]).create("set/pictures")?;
            file.new_dataset::<f32>().shape([2, 5000]).create("set/embeddings")?;
            file.new_dataset::<f32>().shape([2, 1, 2]).create("set/box")?.write_raw(&[
                0.5,
                1.0,
                2.0,
                f32::NAN,
            ])?;
            let captions = ["café", ""].map(|text| text.parse::<VarLenUnicode>().unwrap());
            let names = ["cat", "do"].map(|text| FixedAscii::<3>::from_ascii(text).unwrap());
            new().with_data(&captions).create("set/caption")?;
            new().with_data(&names).create("set/name")?;
            new()
                .with_data(&[&[1_i16, -2][..], &[]].map(VarLenArray::from_slice))
                .create("set/tags")?;
            new().with_data(&[1, 2, 3]).create("set/classes").map(drop)
        });
        let (status, _, said) = run(folder.path(), "export a.h5::set/pictures --out out");
        assert!(status == 0 && said.contains("left out set/embeddings"), "{said}");
        let fields = serde_json::json!([
            { "box": [[0.5, 1.0]], "caption": "café", "name": "cat", "tags": [1, -2] },
            { "box": [[2.0, null]], "caption": "", "name": "do", "tags": [] },
        ]);
        assert_eq!(metadata(&folder.path().join("out/00000.safetensors"), "fields"), fields);
        let (_, scanned, _) = run(folder.path(), "scan a.h5::set/pictures");
        assert!(scanned.contains("width     16 to 16"), "{scanned}");
    }

    #[test]
    fn picture_rows_export_as_the_same_files_do_on_threads_and_processes() {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples");
        let mut pictures = fs::read_dir(sample).unwrap().map(|entry| entry.unwrap().path());
        let picture =
            fs::read(pictures.find(|path| path.extension() == Some("png".as_ref())).unwrap())
                .unwrap();
        let folder = folder_with(|file| {
            let rows = [&picture[..], b"not a picture"].map(VarLenArray::from_slice);
            file.new_dataset_builder().with_data(&rows).create("set/rows").map(drop)
        });
        fs::write(folder.path().join("a.png"), picture).unwrap();
        assert_eq!(run(folder.path(), "export a.png --out file").0, 0);
        let batch = |out: &str| tensors(&folder.path().join(out).join("00000.safetensors"));
        for (out, option) in [("threads", "--workers=2"), ("processes", "--processes")] {
            assert_eq!(
                run(folder.path(), &format!("export a.h5::set/rows --out {out} {option}")).0,
                1
            );
            assert!(batch(out) == batch("file"));
            let errors = fs::read_to_string(folder.path().join(out).join("errors.jsonl")).unwrap();
            assert!(errors.contains(r#""a.h5::set/rows[1]""#), "{errors}");
        }
    }
}
