//! The lanes that `log --graph` draws beside commits. Where lanes cross, the drawing may differ from git's.

use std::collections::{HashMap, VecDeque};

use crate::object::ObjectId;

/// Orders commits so that children come before parents, and the commits of one line of work stay together.
pub fn topological_order(commits: &[ObjectId], parents: &HashMap<ObjectId, Vec<ObjectId>>) -> Vec<ObjectId> {
    let mut children: HashMap<ObjectId, usize> = HashMap::new();
    for parent in parents.values().flatten() {
        *children.entry(*parent).or_default() += 1;
    }
    let mut ready: Vec<ObjectId> = commits.iter().rev().filter(|id| !children.contains_key(id)).copied().collect();
    let mut order = Vec::new();
    while let Some(id) = ready.pop() {
        order.push(id);
        for parent in &parents[&id] {
            if *children.entry(*parent).and_modify(|count| *count -= 1).or_default() == 0 {
                ready.push(*parent);
            }
        }
    }
    order
}

#[derive(Default)]
pub struct Graph {
    /// The commit that each lane leads to.
    lanes: Vec<ObjectId>,
}

impl Graph {
    /// Returns the row of lanes to print between the previous commit and `next`.
    pub fn gap(&self, next: ObjectId, parents: &[ObjectId]) -> String {
        let width = self.lanes.len() + usize::from(!self.lanes.contains(&next)) + parents.len().saturating_sub(1);
        format!("{:1$}", "| ".repeat(self.lanes.len()), 2 * width)
    }

    /// Puts a commit's text to the right of the lanes, and moves the lanes on to its parents.
    pub fn draw(&mut self, id: ObjectId, parents: &[ObjectId], text: &str) -> String {
        if !self.lanes.contains(&id) {
            self.lanes.push(id);
        }
        let width = 2 * (self.lanes.len() + parents.len().saturating_sub(1));
        let mut rows = VecDeque::from([self.lanes.iter().map(|lane| if *lane == id { "* " } else { "| " }).collect()]);
        rows.extend(self.advance(id, parents));
        let mut lines = text.split_terminator('\n');
        let mut drawing = String::new();
        loop {
            let (row, line) = (rows.pop_front(), lines.next());
            if row.is_none() && line.is_none() {
                return drawing;
            }
            let row = row.unwrap_or_else(|| "| ".repeat(self.lanes.len()));
            drawing += &format!("{row:width$}{}\n", line.unwrap_or(""));
        }
    }

    /// Replaces a commit's lane by its parents' lanes, and returns the rows that show lanes fork, shift and join.
    fn advance(&mut self, id: ObjectId, parents: &[ObjectId]) -> Vec<String> {
        // Each edge is a pair of its current column and the commit that it leads to.
        let mut edges: Vec<(usize, ObjectId)> = Vec::new();
        let mut rows = Vec::new();
        let own = self.lanes.iter().position(|lane| *lane == id).unwrap_or(0);
        for (column, lane) in self.lanes.iter().enumerate() {
            if column == own {
                edges.extend(parents.iter().enumerate().map(|(extra, parent)| (own + extra, *parent)));
            } else {
                edges.push((if column > own { column + parents.len().saturating_sub(1) } else { column }, *lane));
            }
        }
        for extra in 1..parents.len() {
            rows.push("| ".repeat(own + extra - 1) + "|" + &"\\ ".repeat(self.lanes.len() - own));
        }
        self.lanes.clear();
        for (_, target) in &edges {
            if !self.lanes.contains(target) {
                self.lanes.push(*target);
            }
        }
        while edges.iter().any(|(column, target)| self.lanes.get(*column) != Some(target)) {
            let mut row = vec![' '; 2 * edges.iter().map(|(column, _)| column + 1).max().unwrap_or(0)];
            for (column, target) in &mut edges {
                if self.lanes.get(*column) == Some(target) {
                    row[2 * *column] = '|';
                } else {
                    row[2 * *column - 1] = '/';
                    *column -= 1;
                }
            }
            rows.push(row.into_iter().collect());
        }
        rows
    }
}
