//! Decides where in a function the charges and the checks go.
//!
//! A *region* is the function's body or a loop's, less the loops inside it. A region's head charges for the cheapest
//! way through the region, and checks. Cost beyond that is *pending*. Where two paths meet or a path leaves its region,
//! the costlier path pays the difference, unless the two differ so little that their mean will do for both. So what is
//! charged depends on the path alone, and is an estimate of the sum of the path's prices.

use wasmparser::{BlockType, Catch, Operator};

use super::prices::{Cost, ONE_FUEL};
use super::read::Instruction;

/// Two paths may differ by this much, beside the cost of the cheaper one, and still be charged alike.
const TOLERANCE: Cost = 24 * ONE_FUEL;
/// The most that may be pending at a branch which cannot carry a charge of its own.
const MAX_PENDING_AT_BRANCH: Cost = 48 * ONE_FUEL;
/// The most that may be pending at the entry of a loop. A branch out of two loops at once never pays this to the outer
/// loop.
const MAX_PENDING_AT_LOOP: Cost = TOLERANCE / 2;
/// The most that may be pending at a call, which may throw or exit and so never return to pay.
const MAX_PENDING_AT_CALL: Cost = 200 * ONE_FUEL;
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
    /// For a `br_if`, charged if it branches. For the `end` of an `if` without `else`, charged if the condition is
    /// false.
    pub on_side_path: u64,
    /// For a `loop`, charged at the start of each pass.
    pub at_head: u64,
    /// For a `loop` that calls nothing, the index of its `end`.
    pub end_without_calls: Option<usize>,
}

pub(super) struct Plan {
    pub at_entry: u64,
    pub checks_at_entry: bool,
    /// What is added to each instruction.
    pub additions: Vec<Additions>,
}

/// The cost of the paths from a region's head to some point.
#[derive(Clone, Copy, Default)]
struct PendingCost {
    /// The least and the most that such a path has yet to pay, if the head's charge is left aside.
    least: Cost,
    most: Cost,
    /// The whole cost of the cheapest path, which decides how much inexactness is tolerable.
    cheapest_path: Cost,
}

impl PendingCost {
    fn mean(self) -> Cost {
        self.least.midpoint(self.most)
    }

    fn tolerance(self) -> Cost {
        TOLERANCE + self.cheapest_path
    }
}

/// Where a charge can be put so that only one edge of the control flow pays it.
#[derive(Clone, Copy)]
enum ChargeSite {
    Before(usize),
    SidePath(usize),
    /// The edge is one of a table's, carries values, or is taken by an exception.
    Nowhere,
}

#[derive(Clone, Copy)]
struct Edge {
    site: ChargeSite,
    pending: PendingCost,
}

/// An open `block`, `if`, `try_table` or `loop`, or the function itself.
struct Label {
    /// The index of the label's region in [`Planner::regions`]. The region of a loop or of the function is the one that
    /// it begins.
    region: usize,
    begins_region: bool,
    carries_values: bool,
    /// The edges that lead to the label's end.
    arrivals: Vec<Edge>,
    /// For an `if` whose `else` has not come yet, what was pending at the condition.
    pending_at_condition: Option<PendingCost>,
}

#[derive(Default)]
struct Region {
    /// The index of the region's `loop`.
    head: usize,
    /// What was pending in the enclosing region as this region was entered, and so is pending again once it is left.
    pending_outside: PendingCost,
    /// The edges that go back to the region's head. For the function, the edges that return.
    repeats: Vec<Edge>,
    exits: Vec<Edge>,
}

struct Planner {
    additions: Vec<Additions>,
    labels: Vec<Label>,
    regions: Vec<Region>,
    /// What is pending at the current instruction, or nothing where the code cannot be reached.
    pending: Option<PendingCost>,
    checks_at_return: bool,
    /// The index of the latest call.
    last_call: Option<usize>,
    at_entry: u64,
}

/// Returns where a function's charges and checks go. The instructions must be those of a valid function.
pub(super) fn plan(code: &[Instruction<'_>]) -> wasmparser::Result<Plan> {
    let total: Cost = code.iter().map(|instruction| instruction.cost).sum();
    let calls = code.iter().filter(|instruction| instruction.is_call).count() as u64;
    let checks_at_return = if calls == 0 { total > SHORT_LEAF } else { total + calls * SHORT_LEAF > LONG_FUNCTION };
    let mut planner = Planner {
        additions: vec![Additions::default(); code.len()],
        labels: Vec::new(),
        regions: vec![Region::default()],
        pending: Some(PendingCost::default()),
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
        if let Some(pending) = &mut self.pending {
            pending.least += instruction.cost;
            pending.most += instruction.cost;
            pending.cheapest_path += instruction.cost;
        }
        if instruction.is_call {
            self.last_call = Some(index);
            self.pay_if_above(index, MAX_PENDING_AT_CALL);
        }
        match &instruction.operator {
            Operator::Block { blockty } => self.open_label(false, *blockty != BlockType::Empty),
            Operator::If { blockty } => {
                self.open_label(false, *blockty != BlockType::Empty);
                self.innermost_label().pending_at_condition = self.pending;
            }
            Operator::Else => {
                self.branch(0, ChargeSite::Before(index));
                self.pending = self.innermost_label().pending_at_condition.take();
            }
            Operator::Loop { blockty } => self.open_loop(index, matches!(blockty, BlockType::FuncType(_))),
            Operator::TryTable { try_table } => {
                let depths = try_table.catches.iter().map(|catch| match catch {
                    Catch::One { label, .. } | Catch::OneRef { label, .. } => *label,
                    Catch::All { label } | Catch::AllRef { label } => *label,
                });
                self.branch_without_site(index, depths.collect());
                self.open_label(false, try_table.ty != BlockType::Empty);
            }
            Operator::End => self.close_label(index),
            Operator::Br { relative_depth } => self.jump(index, *relative_depth),
            Operator::Return => self.jump(index, self.labels.len() as u32 - 1),
            Operator::BrIf { relative_depth } => {
                if self.labels[self.label_at(*relative_depth)].carries_values {
                    self.branch_without_site(index, vec![*relative_depth]);
                } else {
                    self.branch(*relative_depth, ChargeSite::SidePath(index));
                }
            }
            Operator::BrTable { targets } => {
                let depths = targets.targets().chain([Ok(targets.default())]);
                self.branch_without_site(index, depths.collect::<Result<_, _>>()?);
                self.pending = None;
            }
            Operator::Unreachable | Operator::Throw { .. } | Operator::ThrowRef => self.pending = None,
            _ => {}
        }
        Ok(())
    }

    fn innermost_label(&mut self) -> &mut Label {
        self.labels.last_mut().expect("a valid function closes no more labels than it opens")
    }

    /// Returns the index in `labels` of a branch's target.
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
            pending_at_condition: None,
        });
    }

    fn open_loop(&mut self, index: usize, carries_values: bool) {
        self.pay_if_above(index, MAX_PENDING_AT_LOOP);
        self.regions.push(Region {
            head: index,
            pending_outside: self.pending.unwrap_or_default(),
            ..Region::default()
        });
        self.open_label(true, carries_values);
        if self.pending.is_some() {
            self.pending = Some(PendingCost::default());
        }
    }

    /// Charges all that is pending before an instruction, if that may be more than `limit`.
    fn pay_if_above(&mut self, index: usize, limit: Cost) {
        if let Some(pending) = &mut self.pending
            && pending.most > limit
        {
            self.additions[index].before += in_fuel(pending.mean());
            pending.least = 0;
            pending.most = 0;
        }
    }

    fn jump(&mut self, index: usize, depth: u32) {
        self.check_if_returning(index, depth);
        self.branch(depth, ChargeSite::Before(index));
        self.pending = None;
    }

    fn branch_without_site(&mut self, index: usize, mut depths: Vec<u32>) {
        self.pay_if_above(index, MAX_PENDING_AT_BRANCH);
        depths.sort_unstable();
        depths.dedup();
        for depth in depths {
            self.check_if_returning(index, depth);
            self.branch(depth, ChargeSite::Nowhere);
        }
    }

    fn check_if_returning(&mut self, index: usize, depth: u32) {
        let is_return = self.label_at(depth) == 0;
        if is_return && self.checks_at_return && self.pending.is_some() {
            self.additions[index].checks_before = true;
        }
    }

    /// Records an edge from the current point to a label.
    fn branch(&mut self, depth: u32, site: ChargeSite) {
        let Some(mut pending) = self.pending else { return };
        let label = self.label_at(depth);
        let innermost = self.regions.len() - 1;
        let label = &mut self.labels[label];
        if label.region != innermost {
            self.regions[innermost].exits.push(Edge { site, pending });
            pending = self.regions[label.region + 1].pending_outside;
        }
        if label.begins_region {
            self.regions[label.region].repeats.push(Edge { site, pending });
        } else {
            label.arrivals.push(Edge { site, pending });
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
            self.branch(0, ChargeSite::Before(index));
            let label = self.innermost_label();
            let mut arrivals = std::mem::take(&mut label.arrivals);
            arrivals
                .extend(label.pending_at_condition.map(|pending| Edge { site: ChargeSite::SidePath(index), pending }));
            self.pending = self.merge(&arrivals);
        }
        self.labels.pop();
    }

    fn close_loop(&mut self, index: usize) {
        let mut region = self.regions.pop().expect("each loop is a region");
        if let Some(pending) = self.pending {
            region.exits.push(Edge { site: ChargeSite::Before(index), pending });
            self.pending = Some(region.pending_outside);
        }
        let head = region.head;
        self.additions[head].at_head = self.settle_region(region);
        if self.last_call.is_none_or(|call| call < head) {
            self.additions[head].end_without_calls = Some(index);
        }
    }

    /// Returns what is pending where these edges meet. An edge that costs much more than the cheapest pays the
    /// difference.
    fn merge(&mut self, arrivals: &[Edge]) -> Option<PendingCost> {
        let cheapest = arrivals.iter().map(|edge| edge.pending).min_by_key(|pending| pending.least)?;
        let mut merged = cheapest;
        for Edge { site, pending } in arrivals {
            merged.cheapest_path = merged.cheapest_path.min(pending.cheapest_path);
            let is_close = pending.most <= cheapest.most.max(cheapest.least + cheapest.tolerance());
            if is_close || matches!(site, ChargeSite::Nowhere) {
                merged.most = merged.most.max(pending.most);
            } else {
                self.charge(*site, pending.mean().saturating_sub(cheapest.mean()));
            }
        }
        Some(merged)
    }

    /// Charges the ways out of a region that cost much more than its head charges. Returns the fuel for the head.
    fn settle_region(&mut self, region: Region) -> u64 {
        let cheapest = |edges: &[Edge]| edges.iter().map(|edge| edge.pending.mean()).min();
        let limits = [cheapest(&region.repeats), cheapest(&region.exits).map(|cost| cost + MAX_OVERPAID)];
        // No pass is free, so every loop and every recursion comes to the end of its slice.
        let at_head = limits.into_iter().flatten().min().unwrap_or(0).max(ONE_FUEL);
        for Edge { site, pending } in region.repeats.into_iter().chain(region.exits) {
            if pending.mean() > at_head + pending.tolerance() / 2 {
                self.charge(site, pending.mean() - at_head);
            }
        }
        in_fuel(at_head)
    }

    fn charge(&mut self, site: ChargeSite, cost: Cost) {
        match site {
            ChargeSite::Before(index) => self.additions[index].before += in_fuel(cost),
            ChargeSite::SidePath(index) => self.additions[index].on_side_path += in_fuel(cost),
            // At most `MAX_PENDING_AT_BRANCH` is forgiven.
            ChargeSite::Nowhere => {}
        }
    }
}
