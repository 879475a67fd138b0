//! Object ids, and the formats of commits and tags.

use std::collections::BTreeMap;
use std::fmt;

use crate::date::Date;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub [u8; 20]);

impl ObjectId {
    pub const ZERO: ObjectId = ObjectId([0; 20]);

    pub fn of(kind: Kind, data: &[u8]) -> ObjectId {
        let mut hasher = sha1_smol::Sha1::from(kind.header(data));
        hasher.update(data);
        ObjectId(hasher.digest().bytes())
    }

    pub fn parse(hex: &str) -> Option<ObjectId> {
        if hex.len() != 40 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let mut bytes = [0; 20];
        for (at, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).ok()?;
        }
        Some(ObjectId(bytes))
    }

    pub fn abbreviated(self, digits: usize) -> String {
        self.to_string()[..digits.clamp(4, 40)].to_string()
    }

    pub fn short(self) -> String {
        self.abbreviated(7)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Blob,
    Tree,
    Commit,
    Tag,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Blob => "blob",
            Kind::Tree => "tree",
            Kind::Commit => "commit",
            Kind::Tag => "tag",
        }
    }

    pub fn parse(name: &str) -> Option<Kind> {
        [Kind::Blob, Kind::Tree, Kind::Commit, Kind::Tag].into_iter().find(|kind| kind.name() == name)
    }

    pub fn header(self, data: &[u8]) -> String {
        format!("{} {}\0", self.name(), data.len())
    }
}

pub mod mode {
    pub const FILE: u32 = 0o100644;
    pub const EXECUTABLE: u32 = 0o100755;
    pub const SYMLINK: u32 = 0o120000;
    pub const TREE: u32 = 0o40000;
    /// A repository inside another, recorded as the id of its commit.
    pub const GITLINK: u32 = 0o160000;
}

#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: ObjectId,
}

impl Entry {
    pub fn has_type_of(self, other: Entry) -> bool {
        self.mode >> 12 == other.mode >> 12
    }

    pub fn kind(self) -> Kind {
        match self.mode {
            mode::TREE => Kind::Tree,
            mode::GITLINK => Kind::Commit,
            _ => Kind::Blob,
        }
    }
}

/// A tree, the index or the work tree, flattened: each file by its path from the root.
pub type Files = BTreeMap<String, Entry>;

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub email: String,
    pub date: Date,
}

impl Signature {
    pub fn parse(text: &str) -> Option<Signature> {
        let (name, rest) = text.split_once('<')?;
        let (email, date) = rest.split_once('>')?;
        Some(Signature { name: name.trim().into(), email: email.into(), date: Date::parse_raw(date.trim())? })
    }

    pub fn person(&self) -> String {
        format!("{} <{}>", self.name, self.email)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.person(), self.date.raw())
    }
}

#[derive(Clone)]
pub struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub author: Signature,
    pub committer: Signature,
    pub message: String,
}

impl Commit {
    pub fn parse(text: &str) -> Option<Commit> {
        let (headers, message) = text.split_once("\n\n")?;
        Some(Commit {
            tree: ObjectId::parse(header(headers, "tree ")?)?,
            parents: headers.lines().filter_map(|line| ObjectId::parse(line.strip_prefix("parent ")?)).collect(),
            author: Signature::parse(header(headers, "author ")?)?,
            committer: Signature::parse(header(headers, "committer ")?)?,
            message: message.into(),
        })
    }

    pub fn encode(&self) -> String {
        let Commit { tree, author, committer, message, .. } = self;
        let parents: String = self.parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{message}")
    }

    /// The message's first paragraph, on one line.
    pub fn subject(&self) -> String {
        self.message.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub fn body(&self) -> &str {
        self.message.split_once("\n\n").map_or("", |(_, body)| body)
    }
}

pub struct Tag {
    pub target: ObjectId,
    pub name: String,
    pub tagger: Signature,
    pub message: String,
}

impl Tag {
    pub fn parse(text: &str) -> Option<Tag> {
        let (headers, message) = text.split_once("\n\n")?;
        Some(Tag {
            target: ObjectId::parse(header(headers, "object ")?)?,
            name: header(headers, "tag ")?.into(),
            tagger: Signature::parse(header(headers, "tagger ")?)?,
            message: message.into(),
        })
    }

    pub fn encode(&self, target_kind: Kind) -> String {
        let Tag { target, name, tagger, message } = self;
        format!("object {target}\ntype {}\ntag {name}\ntagger {tagger}\n\n{message}", target_kind.name())
    }
}

fn header<'a>(headers: &'a str, prefix: &str) -> Option<&'a str> {
    headers.lines().find_map(|line| line.strip_prefix(prefix))
}
