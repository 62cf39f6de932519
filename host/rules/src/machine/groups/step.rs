//! What a step does to groups: it opens them, adds to them, closes them and takes their joins.

use crate::{
    Chain, Endings, Group, GroupStatus, Plan, Provenance, Waiting, derived_seed,
    group::{Failures, Paging},
    machine::{Machine, inbox::LOOP_SLOWS},
};

/// How many groups that have joined stay in the record when another is declared.
const JOINED_KEPT: usize = 8;
/// After this many pages without a member that succeeds, a cursor that moves is no progress.
const MOST_FRUITLESS_PAGES: u32 = 10_000;

impl Machine<'_> {
    /// Applies what `plan` says of groups. Call it before the plan's data and effects are applied.
    ///
    /// For a step on `host:more`, it returns the seed that all pages of that group share.
    pub(in crate::machine) fn change_groups(
        &mut self,
        event: &Waiting,
        plan: &Plan,
        depth: u32,
    ) -> Option<u64> {
        let asked = self.take_group_event(event);
        for (name, has_more) in &plan.groups {
            let position = self.find_or_add_group(name, depth);
            let members = plan
                .effects
                .iter()
                .filter(|effect| effect.options.group.as_ref() == Some(name));
            let group = &mut self.snapshot.instance.groups[position];
            group.declared += members.count() as u64;
            let number = group.number;
            // A join that is still waiting would speak of too few members.
            if !*has_more || group.status == GroupStatus::Closed {
                self.withdraw_group_event(number);
            }
            if asked.is_none_or(|(asked, _)| asked != number) {
                self.inherit_from_step(position);
            }
            if *has_more {
                self.keep_open(position, event, plan, depth);
            } else {
                self.snapshot.instance.groups[position].status = GroupStatus::Closed;
            }
        }
        asked.map(|(_, seed)| seed)
    }

    /// A decided join ends its group, and a decided `host:more` closes it. For the latter, returns
    /// the group's number and seed.
    fn take_group_event(&mut self, event: &Waiting) -> Option<(u64, u64)> {
        let group = self.group_of(event)?;
        group.has_event = false;
        if group.status != GroupStatus::Open {
            group.status = GroupStatus::Joined;
            group.failures = Failures::Reported;
            return None;
        }
        group.status = GroupStatus::Closed;
        group.paging.pages += 1;
        Some((group.number, group.provenance.seed))
    }

    /// The position of the group that has this name and has not joined.
    fn find_or_add_group(&mut self, name: &str, depth: u32) -> usize {
        let instance = &mut self.snapshot.instance;
        let run = instance.run;
        let has_joined = |group: &Group| group.status == GroupStatus::Joined;
        let groups = &mut instance.groups;
        groups.retain(|group| !(has_joined(group) && group.name == name));
        let found = groups
            .iter()
            .position(|group| group.run == run && group.name == name);
        if let Some(position) = found {
            return position;
        }
        let joined = groups.iter().filter(|group| has_joined(group)).count();
        groups
            .extract_if(.., |group| has_joined(group))
            .take(joined.saturating_sub(JOINED_KEPT))
            .for_each(drop);
        instance.counts.groups += 1;
        groups.push(Group {
            name: name.to_owned(),
            number: instance.counts.groups,
            run,
            status: GroupStatus::Closed,
            first_effect: instance.counts.effects + 1,
            declared: 0,
            ended: Endings::default(),
            has_event: false,
            failures: Failures::None,
            depth,
            provenance: Provenance::default(),
            trace: None,
            paging: Paging::default(),
        });
        groups.len() - 1
    }

    /// Its events then have the same ids whether or not an earlier use of its name had joined, which
    /// may be otherwise after a restore.
    fn inherit_from_step(&mut self, position: usize) {
        let group = &mut self.snapshot.instance.groups[position];
        group.provenance = Provenance {
            seed: self.provenance.seed,
            // Its event is one more branch, beside the step's effects.
            chain: self.provenance.chain.map(Chain::forked),
            replayed: group.provenance.replayed.or(self.provenance.replayed),
            sender: self.provenance.sender,
        };
        group.paging.pages = 0;
        group.trace.clone_from(&self.trace);
    }

    /// Pages that make no progress get deeper and deeper, until the loop brake stops them.
    fn keep_open(&mut self, position: usize, event: &Waiting, plan: &Plan, depth: u32) {
        let instance = &mut self.snapshot.instance;
        let identities = plan.effects.iter().map(|effect| &effect.identity);
        let names = identities.flat_map(|identity| [&*identity.kind, &*identity.label]);
        let labels = derived_seed(0, &Vec::from_iter(names));
        let group = &mut instance.groups[position];
        let paging = &mut group.paging;
        let has_new_data = plan
            .data
            .as_ref()
            .is_some_and(|data| *data != instance.data);
        let has_new_labels = !plan.effects.is_empty() && labels != paging.labels;
        // Only a sender's event, a real wait or a person's retry has no depth.
        paging.fruitless = match event.depth {
            0 => 0,
            _ => paging.fruitless.saturating_add(1),
        };
        let is_new = paging.step == 0;
        let progressed =
            !is_new && paging.fruitless < MOST_FRUITLESS_PAGES && (has_new_data || has_new_labels);
        paging.depth = if progressed {
            // Not back to the start, or a loop that passes through a group would never be seen.
            group.depth.clamp(1, LOOP_SLOWS)
        } else {
            depth
        };
        paging.labels = labels;
        paging.step = instance.counts.entries + 1;
        group.status = GroupStatus::Open;
    }
}
