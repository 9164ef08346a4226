//! Reads a sample's parts from their places, into the bytes that a worker takes.

use super::host::Host;
use super::names::Content;
use super::typed::Cell;
use super::{Extras, Fields, Place, Sample, TarEntry, columns, table, tar};
use crate::patch::bundle::{Bundle, Part, Role, blame};
use crate::{Fault, Limits, Location, StoredFile};

impl Sample {
    /// Reads its picture or its parts, and what lies with them. HDF5 is left to the host's library.
    pub(crate) async fn fetch(
        &self,
        host: &impl Host,
        limits: &Limits,
    ) -> Result<(Vec<u8>, Extras), Fault> {
        let mut extras = Extras::default();
        Ok((self.fetch_into(host, limits, &mut extras).await?, extras))
    }

    /// The same, but `extras` has a row's fields even if the picture that it names cannot be read.
    pub(crate) async fn fetch_into(
        &self,
        host: &impl Host,
        limits: &Limits,
        extras: &mut Extras,
    ) -> Result<Vec<u8>, Fault> {
        let mut fetch = Fetch { sample: self, host, limits, extras, bundle: Bundle::default() };
        for (role, name, place) in self.parts(limits)? {
            fetch.place(place, role, &name).await.map_err(|fault| blame(&name, fault))?;
        }
        if let Some((field, place)) = self.mask() {
            let name = if let Place::Row { .. } | Place::ArrowRow { .. } = place {
                field.into()
            } else {
                place.key()
            };
            fetch.place(place, Role::Mask, &name).await.map_err(|fault| blame(&name, fault))?;
            self.hide(field, fetch.extras);
        }
        if let Some(objects) =
            self.objects(host, fetch.extras, fetch.bundle.has(Role::Mask)).await?
        {
            fetch.bundle.push(objects, limits)?;
        }
        fetch.bundle.into_bytes()
    }

    /// The role, name and place of each of its parts that lie apart. Its one picture needs no name.
    pub(crate) fn parts(&self, limits: &Limits) -> Result<Vec<(Role, String, &Place)>, Fault> {
        let Place::Parts { parts, .. } = &self.place else {
            return Ok(vec![(Role::Picture, String::new(), &self.place)]);
        };
        limits.check_pictures(parts.iter().filter(|(role, _)| *role == Role::Listed).count())?;
        let name = |role, place: &Place| match role {
            Role::Picture => String::new(),
            _ => place.key(),
        };
        Ok(parts.iter().map(|(role, place)| (*role, name(*role, place), place)).collect())
    }
}

struct Fetch<'a, H> {
    sample: &'a Sample,
    host: &'a H,
    limits: &'a Limits,
    extras: &'a mut Extras,
    bundle: Bundle,
}

impl<H: Host> Fetch<'_, H> {
    fn push(&mut self, role: Role, name: &str, bytes: Vec<u8>) -> Result<(), Fault> {
        self.bundle.push(Part::file(role, name.into(), bytes), self.limits)
    }

    /// A file is one part, with this role and name. A row, or a group of members, says what it holds.
    async fn place(&mut self, place: &Place, role: Role, name: &str) -> Result<(), Fault> {
        let Self { host, limits, .. } = *self;
        match place {
            Place::File(file) | Place::Alias { file, .. } => {
                self.push(role, name, host.read_whole(file, limits.max_file_bytes).await?)
            }
            Place::Zipped { archive, member } => {
                self.push(role, name, member.read(host, archive, limits).await?)
            }
            Place::Member { shard, entry } => self.members(shard, entry).await,
            Place::Row { group, row } => {
                let (cell, fields) = group.row(host, *row).await?;
                self.extras.row.get_or_insert(fields);
                let column = group.picture.as_ref().map_or("", |(_, name)| name);
                self.row(&group.file, column, role, cell, async |bytes| Ok(bytes)).await
            }
            Place::ArrowRow { file, column, picture, fields, .. } => {
                self.extras.row.get_or_insert_with(|| fields.clone());
                let read = async |bytes: std::ops::Range<u64>| {
                    limits.check_file(bytes.end - bytes.start)?;
                    host.read(file, bytes).await
                };
                self.row(file, column, role, picture.clone(), read).await
            }
            Place::Hdf5 { .. } => unreachable!("a host that lists HDF5 also loads it"),
            Place::Parts { .. } => unreachable!("a part has no parts"),
            Place::Failed(failure) => Err(failure.clone().into()),
        }
    }

    async fn members(&mut self, shard: &Location, entry: &TarEntry) -> Result<(), Fault> {
        let is_mask = |name: &&String| {
            Content::of(name) == Content::Picture
                && self.sample.wanted.as_ref().is_some_and(|it| it.is_mask(name))
        };
        let mask = entry.members.iter().map(|(name, _)| name).find(is_mask);
        let entry = entry.wanted(mask, &mut self.extras.notes)?;
        entry.check(self.limits)?;
        let (picture, mut members) = entry.read(self.host, shard).await?;
        match &entry.listed {
            None => self.push(Role::Picture, "", picture)?,
            Some(names) => {
                for name in names {
                    self.push(Role::Listed, name, members.remove(name).unwrap_or_default())?;
                }
            }
        }
        if let Some((name, bytes)) = mask.and_then(|name| members.remove_entry(name)) {
            self.push(Role::Mask, &name, bytes)?;
        }
        let parts = entry.take_parts(&mut members).into_iter();
        self.extras.parts = parts.map(|(name, bytes)| (name, bytes.into())).collect();
        self.extras.members = tar::texts(members, &mut self.extras.notes);
        self.extras.row = entry.parsed(&self.extras.members)?;
        Ok(())
    }

    /// The pictures in a row's `cell`, which is in this `column` of `shard`.
    async fn row<B>(
        &mut self,
        shard: &StoredFile,
        column: &str,
        role: Role,
        cell: Cell<B>,
        read: impl AsyncFn(B) -> Result<Vec<u8>, Fault>,
    ) -> Result<(), Fault> {
        let (role, cells) = match cell {
            Cell::List(cells) => (Role::Listed, cells),
            Cell::Path(path)
                if path.is_empty() && (role == Role::Mask || self.needs_no_picture()?) =>
            {
                return Ok(());
            }
            one => (role, vec![one]),
        };
        self.limits.check_pictures(cells.len())?;
        for (at, cell) in cells.into_iter().enumerate() {
            let name = if role == Role::Listed { format!("{column}[{at}]") } else { String::new() };
            let bytes = match cell {
                Cell::Bytes(bytes) => read(bytes).await,
                Cell::Path(path) => self.named_in(shard, column, &path).await,
                Cell::List(_) => unreachable!("a column of lists of lists is not taken"),
            };
            bytes.and_then(|it| self.push(role, &name, it)).map_err(|fault| blame(&name, fault))?;
        }
        Ok(())
    }

    fn needs_no_picture(&self) -> Result<bool, Fault> {
        Ok(columns::is_text_alone(&Fields::parse(self.extras.row.as_deref().unwrap_or("{}"))?))
    }

    /// Reads the picture that a row of `shard` names in `column`.
    async fn named_in(
        &self,
        shard: &StoredFile,
        column: &str,
        path: &str,
    ) -> Result<Vec<u8>, Fault> {
        let file = table::named(self.host, shard.location(), column, path).await?;
        let read = self.host.read_whole(&file, self.limits.max_file_bytes);
        read.await.map_err(|fault| fault.within(file))
    }
}
