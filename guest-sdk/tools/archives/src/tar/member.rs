//! The metadata of one archive member, and how a tar header stores it.

use std::io::{self, Read, Write};

use tar::{Builder, Entry, EntryType, Header};

use super::options::Dialect;
use super::overrides::Account;
use errors::invalid_data;

pub const BLOCK_SIZE: u64 = 512;
const NAME_SIZE: usize = 100;
const PREFIX_SIZE: usize = 155;

#[derive(Clone)]
pub struct Member {
    /// The member's path. A directory's path ends with a slash.
    pub name: Vec<u8>,
    pub kind: EntryType,
    /// The target of a symlink or hard link. Empty for other members.
    pub target: Vec<u8>,
    pub mode: u32,
    pub owner: Account,
    pub group: Account,
    pub size: u64,
    pub modified: i64,
}

impl Member {
    pub fn read(entry: &mut Entry<impl Read>) -> io::Result<Self> {
        let header = entry.header();
        let account = |name: Option<&[u8]>, id: io::Result<u64>| Account {
            name: String::from_utf8_lossy(name.unwrap_or_default()).into_owned(),
            id: id.unwrap_or(0),
        };
        let name = entry.path_bytes().into_owned();
        let mut member = Self {
            kind: match header.entry_type() {
                EntryType::Regular if name.ends_with(b"/") => EntryType::Directory,
                EntryType::Continuous | EntryType::GNUSparse => EntryType::Regular,
                kind => kind,
            },
            name,
            target: entry.link_name_bytes().unwrap_or_default().into_owned(),
            mode: header.mode().unwrap_or(0),
            owner: account(header.username_bytes(), header.uid()),
            group: account(header.groupname_bytes(), header.gid()),
            size: entry.size(),
            modified: header.mtime().unwrap_or(0) as i64,
        };
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let value = record.value().unwrap_or_default();
            match record.key().unwrap_or_default() {
                "mtime" => {
                    member.modified = value.split('.').next().unwrap_or(value).parse().unwrap_or(member.modified)
                }
                "uname" => value.clone_into(&mut member.owner.name),
                "gname" => value.clone_into(&mut member.group.name),
                key if key.starts_with("GNU.sparse.") => {
                    return Err(invalid_data("sparse pax members are not supported"));
                }
                _ => {}
            }
        }
        Ok(member)
    }

    /// Writes the member. In GNU's dialect, the bytes are those that GNU tar writes.
    pub fn write(&self, builder: &mut Builder<impl Write>, dialect: Dialect, data: impl Read) -> io::Result<()> {
        let mut header = self.header(dialect)?;
        let long_names =
            [(EntryType::GNULongLink, "linkpath", &self.target), (EntryType::GNULongName, "path", &self.name)];
        let long_names = long_names.into_iter().filter(|(_, _, name)| name.len() > NAME_SIZE);
        match dialect {
            Dialect::Gnu => {
                for (kind, _, name) in long_names {
                    self.write_long_name(builder, kind, name)?;
                }
            }
            Dialect::Pax => builder.append_pax_extensions(long_names.map(|(_, key, name)| (key, name.as_slice())))?,
            Dialect::Ustar if long_names.count() > 0 => self.split_name(&mut header)?,
            Dialect::Ustar => {}
        }
        seal(&mut header);
        builder.append(&header, data)
    }

    fn header(&self, dialect: Dialect) -> io::Result<Header> {
        let mut header = if dialect == Dialect::Gnu { Header::new_gnu() } else { Header::new_ustar() };
        // The `tar` crate's setters would normalise the names, and so drop a leading `./`.
        fill(&mut header.as_old_mut().name, &self.name);
        fill(&mut header.as_old_mut().linkname, &self.target);
        header.set_entry_type(self.kind);
        header.set_mode(self.mode);
        header.set_uid(self.owner.id);
        header.set_gid(self.group.id);
        header.set_username(&self.owner.name)?;
        header.set_groupname(&self.group.name)?;
        header.set_size(self.size);
        header.set_mtime(self.modified.try_into().unwrap_or(0));
        Ok(header)
    }

    fn write_long_name(&self, builder: &mut Builder<impl Write>, kind: EntryType, name: &[u8]) -> io::Result<()> {
        let root = if self.owner.name.is_empty() { Account { name: String::new(), id: 0 } } else { Account::default() };
        let record = Self {
            name: b"././@LongLink".into(),
            kind,
            target: Vec::new(),
            mode: 0o644,
            owner: root.clone(),
            group: root,
            size: name.len() as u64 + 1,
            modified: 0,
        };
        let mut header = record.header(Dialect::Gnu)?;
        seal(&mut header);
        builder.append(&header, name.chain(&[0][..]))
    }

    /// Splits a long name between a ustar header's `prefix` field (the leading directories) and its `name` field.
    fn split_name(&self, header: &mut Header) -> io::Result<()> {
        let searched = &self.name[..(self.name.len() - 1).min(PREFIX_SIZE + 1)];
        match (searched.iter().rposition(|&byte| byte == b'/'), header.as_ustar_mut()) {
            (Some(slash), Some(header))
                if self.name.len() - slash - 1 <= NAME_SIZE && self.target.len() <= NAME_SIZE =>
            {
                fill(&mut header.prefix, &self.name[..slash]);
                fill(&mut header.name, &self.name[slash + 1..]);
                Ok(())
            }
            _ => Err(invalid_data("file name is too long (cannot be split); not dumped")),
        }
    }
}

fn fill(field: &mut [u8], text: &[u8]) {
    let length = text.len().min(field.len());
    field.fill(0);
    field[..length].copy_from_slice(&text[..length]);
}

/// Sets the checksum as GNU tar spells it: six digits, a NUL and a space.
fn seal(header: &mut Header) {
    header.set_cksum();
    let field = &mut header.as_old_mut().cksum;
    field.rotate_left(1);
    field[7] = b' ';
}
