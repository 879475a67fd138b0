//! Reads the directories that `tree` shows.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;

use super::options::{Options, Sort};
use crate::input;

pub struct Node {
    pub name: String,
    pub path: String,
    pub link_target: Option<String>,
    /// Whether the node is a directory. For a symlink, this field and `is_executable` describe the target.
    pub is_directory: bool,
    pub is_executable: bool,
    pub size: u64,
    pub modified: SystemTime,
    pub children: Vec<Node>,
    /// Why a directory's content is not shown.
    pub problem: Option<String>,
}

impl Node {
    pub fn new(name: String, path: String) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(&path)?;
        let is_directory = Path::new(&path).is_dir();
        Ok(Self {
            link_target: fs::read_link(&path).ok().map(|target| target.display().to_string()),
            is_directory,
            is_executable: !is_directory && input::is_executable(Path::new(&path)),
            size: metadata.len(),
            modified: metadata.modified()?,
            children: Vec::new(),
            problem: None,
            name,
            path,
        })
    }
}

pub struct Walker<'a> {
    options: &'a Options,
    /// With `-l`, the directories that have been entered.
    visited: Vec<PathBuf>,
    /// The patterns of the `.gitignore` files above, each with the length of its directory's path.
    gitignore: Vec<(gix_glob::Pattern, usize)>,
}

impl<'a> Walker<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, visited: Vec::new(), gitignore: Vec::new() }
    }

    /// Reads the children of a directory, recursively. `is_matched` says that the directory's name matched `-P`.
    pub fn fill(&mut self, directory: &mut Node, depth: usize, is_matched: bool) -> io::Result<()> {
        let options = self.options;
        if options.has('l') {
            self.visited.push(fs::canonicalize(&directory.path)?);
        }
        let prefix =
            if directory.path.ends_with('/') { directory.path.clone() } else { format!("{}/", directory.path) };
        let outer_patterns = self.gitignore.len();
        if options.use_gitignore {
            let text = fs::read_to_string(format!("{prefix}.gitignore")).unwrap_or_default();
            let patterns =
                text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| gix_glob::parse(line.trim_end()));
            self.gitignore.extend(patterns.map(|pattern| (pattern, prefix.len())));
        }
        let mut children = Vec::new();
        for entry in fs::read_dir(&directory.path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            children.push(Node::new(name.clone(), format!("{prefix}{name}"))?);
        }
        children.retain(|child| self.is_shown(child, is_matched));
        if options.file_limit.is_some_and(|limit| children.len() > limit) {
            directory.problem = Some(format!("{} entries exceeds filelimit, not opening dir", children.len()));
            children.clear();
        }
        for child in children.iter_mut().filter(|child| child.is_directory && options.depth != Some(depth)) {
            if child.link_target.is_some() && !options.has('l') {
                continue;
            }
            if child.link_target.is_some() && self.visited.contains(&fs::canonicalize(&child.path)?) {
                child.problem = Some("recursive, not followed".to_owned());
                continue;
            }
            self.fill(child, depth + 1, self.is_matching_directory(child))?;
        }
        if options.prune && !options.has('d') {
            children
                .retain(|child| !child.is_directory || !child.children.is_empty() || self.is_matching_directory(child));
        }
        if options.sum_sizes {
            directory.size += children.iter().map(|child| child.size).sum::<u64>();
        }
        sort(options, &mut children);
        directory.children = children;
        self.gitignore.truncate(outer_patterns);
        Ok(())
    }

    fn is_shown(&self, node: &Node, is_matched: bool) -> bool {
        let options = self.options;
        if (node.name.starts_with('.') && !options.has('a')) || (options.has('d') && !node.is_directory) {
            return false;
        }
        let is_entered = node.is_directory && (node.link_target.is_none() || options.has('l'));
        let is_wanted =
            options.patterns.is_empty() || is_matched || is_entered || self.matches(&options.patterns, node);
        is_wanted && !self.matches(&options.ignored, node) && !self.is_ignored_by_git(node)
    }

    fn is_matching_directory(&self, node: &Node) -> bool {
        self.options.match_directories && self.matches(&self.options.patterns, node)
    }

    /// Whether a node's name matches a pattern. `|` separates alternatives, and a final `/` matches only directories.
    fn matches(&self, patterns: &[String], node: &Node) -> bool {
        let mode = if self.options.ignore_case { Mode::IGNORE_CASE } else { Mode::empty() };
        patterns.iter().flat_map(|pattern| pattern.split('|')).any(|pattern| {
            let pattern = match pattern.strip_suffix('/') {
                Some(without_slash) if node.is_directory => without_slash,
                _ => pattern,
            };
            gix_glob::wildmatch(pattern.into(), node.name.as_str().into(), mode)
        })
    }

    fn is_ignored_by_git(&self, node: &Node) -> bool {
        let last_match = self.gitignore.iter().rev().find(|(pattern, start)| {
            let path = &node.path[*start..];
            let name_start = path.rfind('/').map(|slash| slash + 1);
            let (is_directory, mode) = (Some(node.is_directory), Mode::NO_MATCH_SLASH_LITERAL);
            pattern.matches_repo_relative_path(path.into(), name_start, is_directory, Case::Sensitive, mode)
        });
        last_match.is_some_and(|(pattern, _)| !pattern.is_negative())
    }
}

fn sort(options: &Options, nodes: &mut [Node]) {
    let seconds = |node: &Node| node.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    nodes.sort_by(|left, right| {
        let group = |node: &Node| options.directories_first.is_some_and(|first| first != node.is_directory);
        let order = match options.sort {
            Sort::Name => std::cmp::Ordering::Equal,
            Sort::Version => version_key(&left.name).cmp(&version_key(&right.name)),
            Sort::Time => seconds(left).cmp(&seconds(right)),
            Sort::Size => right.size.cmp(&left.size),
        };
        let order = order.then_with(|| left.name.cmp(&right.name));
        group(left).cmp(&group(right)).then(if options.has('r') { order.reverse() } else { order })
    });
}

/// The name with its numbers padded, so that they compare by value.
fn version_key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + 20usize.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
