//! Decides where in a function the charges and the checks go.
//!
//! A *region* is the function's body or a loop's, less the loops inside it. Its head charges for the cheapest way
//! through it, and checks. Cost beyond that is *owed*. Where two paths meet or a path leaves its region, the dearer path
//! pays the difference, unless the two differ so little that their mean will do for both. So what is charged depends on
//! the path alone, and is an estimate of the sum of the path's prices.

use wasmparser::{BlockType, Catch, Operator};

use super::prices::{Cost, ONE_FUEL};
use super::read::Instruction;

/// Two paths may differ by this much, beside the cost of the cheaper one, and still be charged alike.
const TOLERANCE: Cost = 24 * ONE_FUEL;
/// The most that may be owed at a branch which cannot carry a charge of its own.
const MAX_OWED_AT_BRANCH: Cost = 48 * ONE_FUEL;
/// The most that may be owed at the entry of a loop. A branch out of two loops at once never pays this to the outer one.
const MAX_OWED_AT_LOOP: Cost = TOLERANCE / 2;
/// The most that may be owed at a call, which may throw or exit and so never return to pay.
const MAX_OWED_AT_CALL: Cost = 200 * ONE_FUEL;
/// The most that a loop's head may charge for a pass which then leaves the loop early.
const MAX_OVERPAID: Cost = 64 * ONE_FUEL;
/// A function that calls none needs no check up to this total cost. A longer one checks as it returns.
const SHORT_LEAF: Cost = 100 * ONE_FUEL;
/// Any other function checks as it starts. Above this total cost, with a short leaf's for each call, it also checks as
/// it returns. A deep recursion could otherwise unwind for hours.
const LONG_FUNCTION: Cost = 10_000 * ONE_FUEL;

/// What is added to one instruction. The amounts are fuel.
#[derive(Clone, Copy, Default)]
pub(super) struct Additions {
    pub before: u64,
    pub checks_before: bool,
    /// For a `br_if`, charged if it branches. For the `end` of an `if` without `else`, charged if the condition is false.
    pub on_side_path: u64,
    /// For a `loop`, charged at the start of each pass.
    pub at_head: u64,
    /// For a `loop` that calls nothing, the index of its `end`.
    pub end_without_calls: Option<usize>,
}

pub(super) struct Plan {
    pub at_entry: u64,
    pub checks_at_entry: bool,
    /// One for each instruction.
    pub additions: Vec<Additions>,
}

/// The cost of the paths from a region's head to some point.
#[derive(Clone, Copy, Default)]
struct Owed {
    /// The least and the most that such a path has yet to pay, if the head's charge is left aside.
    least: Cost,
    most: Cost,
    /// The whole cost of the cheapest, which decides how much inexactness is tolerable.
    cheapest_path: Cost,
}

impl Owed {
    fn mean(self) -> Cost {
        self.least.midpoint(self.most)
    }

    fn tolerance(self) -> Cost {
        TOLERANCE + self.cheapest_path
    }
}

/// Where a charge can be put so that only one edge of the control flow pays it.
#[derive(Clone, Copy)]
enum Place {
    Before(usize),
    SidePath(usize),
    /// The edge is one of a table's, carries values, or is taken by an exception.
    Nowhere,
}

#[derive(Clone, Copy)]
struct Edge {
    place: Place,
    owed: Owed,
}

/// An open `block`, `if`, `try_table` or `loop`, or the function itself.
struct Label {
    /// Its index in [`Planner::regions`]. That of a loop or of the function is the one that it begins.
    region: usize,
    begins_region: bool,
    carries_values: bool,
    /// The edges that lead to its end.
    arrivals: Vec<Edge>,
    /// For an `if` whose `else` has not come yet, what was owed at the condition.
    owed_at_condition: Option<Owed>,
}

#[derive(Default)]
struct Region {
    /// The index of its `loop`.
    head: usize,
    /// What the enclosing region owed as this one was entered, and so owes again once this one is left.
    owed_outside: Owed,
    /// The edges that go back to its head. For the function, those that return.
    repeats: Vec<Edge>,
    exits: Vec<Edge>,
}

struct Planner {
    additions: Vec<Additions>,
    labels: Vec<Label>,
    regions: Vec<Region>,
    /// Nothing where the code cannot be reached.
    owed: Option<Owed>,
    checks_at_return: bool,
    /// The index of the latest call.
    last_call: Option<usize>,
    at_entry: u64,
}

/// The instructions must be those of a valid function.
pub(super) fn plan(code: &[Instruction<'_>]) -> wasmparser::Result<Plan> {
    let total: Cost = code.iter().map(|instruction| instruction.cost).sum();
    let calls = code.iter().filter(|instruction| instruction.is_call).count() as u64;
    let checks_at_return = if calls == 0 { total > SHORT_LEAF } else { total + calls * SHORT_LEAF > LONG_FUNCTION };
    let mut planner = Planner {
        additions: vec![Additions::default(); code.len()],
        labels: Vec::new(),
        regions: vec![Region::default()],
        owed: Some(Owed::default()),
        checks_at_return,
        last_call: None,
        at_entry: 0,
    };
    planner.open_label(true, true);
    for (index, instruction) in code.iter().enumerate() {
        planner.visit(index, instruction)?;
    }
    Ok(Plan { at_entry: planner.at_entry, checks_at_entry: calls > 0, additions: planner.additions })
}

fn in_fuel(cost: Cost) -> u64 {
    (cost + ONE_FUEL / 2) / ONE_FUEL
}

impl Planner {
    fn visit(&mut self, index: usize, instruction: &Instruction<'_>) -> wasmparser::Result<()> {
        if let Some(owed) = &mut self.owed {
            owed.least += instruction.cost;
            owed.most += instruction.cost;
            owed.cheapest_path += instruction.cost;
        }
        if instruction.is_call {
            self.last_call = Some(index);
            self.pay_if_above(index, MAX_OWED_AT_CALL);
        }
        match &instruction.operator {
            Operator::Block { blockty } => self.open_label(false, *blockty != BlockType::Empty),
            Operator::If { blockty } => {
                self.open_label(false, *blockty != BlockType::Empty);
                self.innermost_label().owed_at_condition = self.owed;
            }
            Operator::Else => {
                self.branch(0, Place::Before(index));
                self.owed = self.innermost_label().owed_at_condition.take();
            }
            Operator::Loop { blockty } => self.open_loop(index, matches!(blockty, BlockType::FuncType(_))),
            Operator::TryTable { try_table } => {
                let depths = try_table.catches.iter().map(|catch| match catch {
                    Catch::One { label, .. } | Catch::OneRef { label, .. } => *label,
                    Catch::All { label } | Catch::AllRef { label } => *label,
                });
                self.branch_without_place(index, depths.collect());
                self.open_label(false, try_table.ty != BlockType::Empty);
            }
            Operator::End => self.close_label(index),
            Operator::Br { relative_depth } => self.jump(index, *relative_depth),
            Operator::Return => self.jump(index, self.labels.len() as u32 - 1),
            Operator::BrIf { relative_depth } => {
                if self.labels[self.label_at(*relative_depth)].carries_values {
                    self.branch_without_place(index, vec![*relative_depth]);
                } else {
                    self.branch(*relative_depth, Place::SidePath(index));
                }
            }
            Operator::BrTable { targets } => {
                let depths = targets.targets().chain([Ok(targets.default())]);
                self.branch_without_place(index, depths.collect::<Result<_, _>>()?);
                self.owed = None;
            }
            Operator::Unreachable | Operator::Throw { .. } | Operator::ThrowRef => self.owed = None,
            _ => {}
        }
        Ok(())
    }

    fn innermost_label(&mut self) -> &mut Label {
        self.labels.last_mut().expect("a valid function closes no more labels than it opens")
    }

    /// Returns an index in `labels`.
    fn label_at(&self, depth: u32) -> usize {
        self.labels.len() - 1 - depth as usize
    }

    fn open_label(&mut self, begins_region: bool, carries_values: bool) {
        let region = self.regions.len() - 1;
        self.labels.push(Label {
            region,
            begins_region,
            carries_values,
            arrivals: Vec::new(),
            owed_at_condition: None,
        });
    }

    fn open_loop(&mut self, index: usize, carries_values: bool) {
        self.pay_if_above(index, MAX_OWED_AT_LOOP);
        self.regions.push(Region { head: index, owed_outside: self.owed.unwrap_or_default(), ..Region::default() });
        self.open_label(true, carries_values);
        if self.owed.is_some() {
            self.owed = Some(Owed::default());
        }
    }

    /// Charges all that is owed before an instruction, if that may be more than `limit`.
    fn pay_if_above(&mut self, index: usize, limit: Cost) {
        if let Some(owed) = &mut self.owed
            && owed.most > limit
        {
            self.additions[index].before += in_fuel(owed.mean());
            (owed.least, owed.most) = (0, 0);
        }
    }

    fn jump(&mut self, index: usize, depth: u32) {
        self.check_if_returning(index, depth);
        self.branch(depth, Place::Before(index));
        self.owed = None;
    }

    fn branch_without_place(&mut self, index: usize, mut depths: Vec<u32>) {
        self.pay_if_above(index, MAX_OWED_AT_BRANCH);
        depths.sort_unstable();
        depths.dedup();
        for depth in depths {
            self.check_if_returning(index, depth);
            self.branch(depth, Place::Nowhere);
        }
    }

    fn check_if_returning(&mut self, index: usize, depth: u32) {
        self.additions[index].checks_before |=
            self.checks_at_return && self.owed.is_some() && self.label_at(depth) == 0;
    }

    /// Records an edge from the current point to a label.
    fn branch(&mut self, depth: u32, place: Place) {
        let Some(mut owed) = self.owed else { return };
        let (label, innermost) = (self.label_at(depth), self.regions.len() - 1);
        let label = &mut self.labels[label];
        if label.region != innermost {
            self.regions[innermost].exits.push(Edge { place, owed });
            owed = self.regions[label.region + 1].owed_outside;
        }
        if label.begins_region {
            self.regions[label.region].repeats.push(Edge { place, owed });
        } else {
            label.arrivals.push(Edge { place, owed });
        }
    }

    fn close_label(&mut self, index: usize) {
        let is_function = self.labels.len() == 1;
        if is_function {
            self.jump(index, 0);
            let region = self.regions.pop().expect("the function is a region");
            self.at_entry = self.settle_region(region);
        } else if self.innermost_label().begins_region {
            self.close_loop(index);
        } else {
            self.branch(0, Place::Before(index));
            let label = self.innermost_label();
            let mut arrivals = std::mem::take(&mut label.arrivals);
            arrivals.extend(label.owed_at_condition.map(|owed| Edge { place: Place::SidePath(index), owed }));
            self.owed = self.merge(&arrivals);
        }
        self.labels.pop();
    }

    fn close_loop(&mut self, index: usize) {
        let mut region = self.regions.pop().expect("each loop is a region");
        if let Some(owed) = self.owed {
            region.exits.push(Edge { place: Place::Before(index), owed });
            self.owed = Some(region.owed_outside);
        }
        let head = region.head;
        self.additions[head].at_head = self.settle_region(region);
        if self.last_call.is_none_or(|call| call < head) {
            self.additions[head].end_without_calls = Some(index);
        }
    }

    /// Returns what is owed where these edges meet. Those that owe much more than the cheapest pay the difference.
    fn merge(&mut self, arrivals: &[Edge]) -> Option<Owed> {
        let cheapest = arrivals.iter().map(|edge| edge.owed).min_by_key(|owed| owed.least)?;
        let mut merged = cheapest;
        for Edge { place, owed } in arrivals {
            merged.cheapest_path = merged.cheapest_path.min(owed.cheapest_path);
            let is_close = owed.most <= cheapest.most.max(cheapest.least + cheapest.tolerance());
            if is_close || matches!(place, Place::Nowhere) {
                merged.most = merged.most.max(owed.most);
            } else {
                self.charge(*place, owed.mean().saturating_sub(cheapest.mean()));
            }
        }
        Some(merged)
    }

    /// Charges the ways out of a region that cost much more than its head charges. Returns the fuel for the head.
    fn settle_region(&mut self, region: Region) -> u64 {
        let cheapest = |edges: &[Edge]| edges.iter().map(|edge| edge.owed.mean()).min();
        let limits = [cheapest(&region.repeats), cheapest(&region.exits).map(|cost| cost + MAX_OVERPAID)];
        // No pass is free, so every loop and every recursion comes to the end of its slice.
        let at_head = limits.into_iter().flatten().min().unwrap_or(0).max(ONE_FUEL);
        for Edge { place, owed } in region.repeats.into_iter().chain(region.exits) {
            if owed.mean() > at_head + owed.tolerance() / 2 {
                self.charge(place, owed.mean() - at_head);
            }
        }
        in_fuel(at_head)
    }

    fn charge(&mut self, place: Place, cost: Cost) {
        match place {
            Place::Before(index) => self.additions[index].before += in_fuel(cost),
            Place::SidePath(index) => self.additions[index].on_side_path += in_fuel(cost),
            // At most `MAX_OWED_AT_BRANCH` is forgiven.
            Place::Nowhere => {}
        }
    }
}
