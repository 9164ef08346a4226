//! The output folder. It holds one job, and each rank's files in it have one writer.
//!
//! A rank holds a lock for as long as it runs. It looks at other ranks' files, and deletes them,
//! only while it also holds the folder's gate, so ranks may start at the same moment.

mod lock;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lock::{Attempt, Lock};
pub(super) use names::Names;
use names::{Present, Rank};

use super::Existing;
use super::file::{Found, cannot, folder_of, sync_folder};
use super::record::Record;
use crate::Error;

pub(super) struct Folder<'a> {
    pub names: Names,
    record: &'a Record,
    /// The folders that were made for it.
    created: Vec<PathBuf>,
    _lock: Lock,
}

/// One rank's files from an earlier run.
struct Earlier {
    names: Names,
    present: Present,
    /// Why they cannot be this job's, if that is plain.
    difference: Option<String>,
}

impl<'a> Folder<'a> {
    /// Becomes the writer of this rank's files, if what the folder holds allows it. Nothing of an
    /// earlier export is changed. Also tells whether there is one to replace or resume.
    pub fn claim(
        path: &Path,
        record: &'a Record,
        existing: Existing,
    ) -> Result<(Self, bool), Error> {
        let absent = path.ancestors().take_while(|it| *it != Path::new("") && !it.exists());
        let created = absent.map(PathBuf::from).collect();
        fs::create_dir_all(path).map_err(cannot("create", path))?;
        let names = Names { folder: path.into(), rank: record.shard().map(|shard| shard.rank()) };
        let _gate = Lock::wait(&names.gate())?;
        let Attempt::Taken(mut lock) = Lock::attempt(&names.lock())? else {
            return Err(in_use(&names, "writing the same files"));
        };
        if names.rank.is_some() {
            lock.announce(&record.to_text())?;
        }
        let folder = Self { names, record, created, _lock: lock };
        let earlier = folder.earlier()?;
        earlier.iter().try_for_each(|earlier| earlier.allows(existing))?;
        let own = earlier.iter().filter(|earlier| earlier.names.rank == folder.names.rank);
        own.flat_map(|own| &own.present.partial).try_for_each(|path| remove(path))?;
        Ok((folder, earlier.iter().any(Earlier::has_files)))
    }

    /// The numbers of this rank's batches.
    pub fn batches(&self) -> Result<BTreeSet<u64>, Error> {
        Ok(names::list(&self.names.folder)?.remove(&self.names.rank).unwrap_or_default().batches)
    }

    /// Deletes this rank's files, and those of any other job.
    pub fn clear(&self) -> Result<(), Error> {
        let _gate = Lock::wait(&self.names.gate())?;
        let earlier = self.earlier()?;
        earlier.iter().try_for_each(|earlier| earlier.allows(Existing::Overwrite))?;
        self.unmark(earlier.iter().map(|earlier| &earlier.names))?;
        for Earlier { names, present, .. } in earlier {
            let is_own = names.rank == self.names.rank;
            for path in present.batches.into_iter().map(|number| names.batch(number)) {
                // Where there are no locks, that rank may have begun this job in the meantime.
                if is_own || !self.is_of_this_job(&path)? {
                    remove(&path)?;
                }
            }
            if !is_own {
                present.partial.iter().try_for_each(|path| remove(path))?;
            }
        }
        Ok(())
    }

    /// Deletes these batches, and marks this rank's export as unfinished.
    pub fn reopen(&self, mut spoilt: impl Iterator<Item = u64>) -> Result<(), Error> {
        self.unmark([&self.names])?;
        spoilt.try_for_each(|number| remove(&self.names.batch(number)))
    }

    /// Puts the names of the batches on the disk, and that of the folder.
    pub fn sync(&self) -> Result<(), Error> {
        let parents = self.created.iter().map(|folder| folder_of(folder));
        [&*self.names.folder].into_iter().chain(parents).try_for_each(sync_folder)
    }

    /// Not even a power cut may leave the mark of a complete export beside changed batches.
    fn unmark<'n>(&self, ranks: impl IntoIterator<Item = &'n Names>) -> Result<(), Error> {
        let marks = Vec::from_iter(ranks.into_iter().map(Names::errors).filter(|it| it.exists()));
        marks.iter().try_for_each(|mark| remove(mark))?;
        if marks.is_empty() { Ok(()) } else { sync_folder(&self.names.folder) }
    }

    /// This rank's files, and those of other jobs. The gate must be held.
    fn earlier(&self) -> Result<Vec<Earlier>, Error> {
        let listed = names::list(&self.names.folder)?;
        let running = self.running(&listed)?;
        let (mut earlier, mut unknown) = (Vec::new(), Vec::new());
        for (rank, present) in listed {
            let (names, is_own) = (self.names.of(rank), rank == self.names.rank);
            match self.compare(&names, &present)? {
                Some(difference) if is_own || difference.is_some() => {
                    earlier.push(Earlier { names, present, difference });
                }
                None if is_own => earlier.push(Earlier { names, present, difference: None }),
                None if !running.contains(&rank) => {
                    unknown.push(Earlier { names, present, difference: None });
                }
                _ => {}
            }
        }
        // A rank with no batch does not say what its job was. It was that of the others.
        if earlier.iter().any(|earlier| earlier.difference.is_some()) {
            earlier.append(&mut unknown);
        }
        Ok(earlier)
    }

    /// The other ranks that are at work. Any other job that is at work is an error.
    fn running(&self, listed: &BTreeMap<Rank, Present>) -> Result<BTreeSet<Rank>, Error> {
        let mut running = BTreeSet::new();
        for (&rank, _) in listed.iter().filter(|(rank, it)| it.lock && **rank != self.names.rank) {
            if let Attempt::Held(text) = Lock::attempt(&self.names.of(rank).lock())? {
                let differs = |theirs| self.record.difference(&theirs).is_some();
                if !self.record.has_rank(rank) || Record::from_text(&text).is_some_and(differs) {
                    return Err(in_use(&self.names, "with other inputs or settings"));
                }
                running.insert(rank);
            }
        }
        Ok(running)
    }

    /// How a rank's job differs from this one, if it does. `None` if its files do not tell.
    fn compare(&self, names: &Names, present: &Present) -> Result<Option<Option<String>>, Error> {
        for path in present.batches.iter().map(|&number| names.batch(number)) {
            let Found::Batch(stored) = Found::at(&path)? else { continue };
            match self.record.difference(&Record::of(&stored)) {
                None if self.record.has_rank(names.rank) => return Ok(Some(None)),
                Some(how) if stored.is_intact()? => {
                    return Ok(Some(Some(format!("{} {how}", path.display()))));
                }
                _ => {}
            }
        }
        let stray = present.files(names).next().filter(|_| !self.record.has_rank(names.rank));
        Ok(stray.map(|path| Some(format!("{} was made with another --shard", path.display()))))
    }

    fn is_of_this_job(&self, path: &Path) -> Result<bool, Error> {
        let is_ours = |stored| self.record.difference(&Record::of(&stored)).is_none();
        Ok(match Found::at(path)? {
            Found::Batch(stored) => is_ours(stored),
            _ => false,
        })
    }
}

impl Earlier {
    fn has_files(&self) -> bool {
        self.present.files(&self.names).next().is_some()
    }

    fn allows(&self, existing: Existing) -> Result<(), Error> {
        let mut files = self.present.files(&self.names);
        match (existing, &self.difference) {
            (Existing::Refuse, Some(how)) => Err(Error::Invalid(format!(
                "another export exists in the folder: {how}; pass --overwrite to replace it"
            ))),
            (Existing::Refuse, None) => files.next().map_or(Ok(()), |path| {
                Err(Error::Invalid(format!(
                    "{} exists; pass --resume to finish that export, or --overwrite to replace it",
                    path.display()
                )))
            }),
            (Existing::Resume, Some(how)) => Err(cannot_resume(how)),
            _ => files.try_for_each(|path| refuse_foreign(&path, path == self.names.errors())),
        }
    }
}

/// What the first sound batch of any rank says of its job. What `is_usual` needs no proof, which
/// would cost a reading of the whole file.
pub(super) fn first_record(folder: &Path, is_usual: impl Fn(&Record) -> bool) -> Option<Record> {
    names::list(folder).ok()?.into_iter().find_map(|(rank, present)| {
        let names = Names { folder: folder.into(), rank };
        present.batches.into_iter().find_map(|number| {
            let Found::Batch(stored) = Found::at(&names.batch(number)).ok()? else { return None };
            Some(Record::of(&stored)).filter(|it| is_usual(it) || stored.is_intact() == Ok(true))
        })
    })
}

pub(super) fn cannot_resume(how: &str) -> Error {
    Error::Invalid(format!("cannot resume: {how}; repeat the first command, or pass --overwrite"))
}

fn refuse_foreign(path: &Path, is_list: bool) -> Result<(), Error> {
    let is_ours = match is_list {
        true => path.is_file() && is_error_list(path).map_err(cannot("read", path))?,
        false => !matches!(Found::at(path)?, Found::Foreign),
    };
    let why = "has the name of an export's file, but no export wrote it; move it away";
    if is_ours { Ok(()) } else { Err(Error::Invalid(format!("{} {why}", path.display()))) }
}

fn is_error_list(path: &Path) -> io::Result<bool> {
    const BEGINNING: &[u8] = br#"{"key":"#;
    let mut start = Vec::new();
    File::open(path)?.take(BEGINNING.len() as u64).read_to_end(&mut start)?;
    Ok(BEGINNING.starts_with(&start) || start.iter().all(|&byte| byte == 0))
}

fn in_use(names: &Names, how: &str) -> Error {
    let folder = names.folder.display();
    Error::Invalid(format!("another export is running in {folder}, {how}; let it end, or stop it"))
}

fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(cannot("remove", path)),
    }
}
