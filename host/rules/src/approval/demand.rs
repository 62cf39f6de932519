//! The rules that one effect must meet: its kind's, and its connector's.
//!
//! Each rule counts the people that it admits. Where both the kind and the connector have rules, a
//! person counts only if one rule of each admits them.

use std::{cmp::Reverse, collections::BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Approval, ApprovalRule, ApprovalRules};
use crate::{
    Cause, Directory, Membership, Reason, Sender, Span, group_named, is_default, is_same_person,
    name::{list, quote},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Demand {
    #[serde(skip_serializing_if = "is_default")]
    pub kind: ApprovalRules,
    #[serde(skip_serializing_if = "is_default")]
    pub connector: ApprovalRules,
    /// Who sent the events that led to the effect.
    #[serde(skip_serializing_if = "is_default")]
    pub senders: Vec<Sender>,
}

/// Someone who has approved, or might.
#[derive(Clone, Copy)]
struct Approver<'a> {
    subject: &'a str,
    membership: Option<&'a Membership>,
}

impl<'a> Approver<'a> {
    fn today(subject: &'a str, directory: &'a Directory) -> Self {
        let membership = directory.people.get(subject);
        Self {
            subject,
            membership,
        }
    }

    fn is_named_by(self, rule: &ApprovalRule) -> bool {
        let is_them = |name: &String| match group_named(name) {
            Some(_) => self.membership.is_some_and(|it| it.answers_to(name)),
            None => name == self.subject,
        };
        (rule.approvers.as_ref()).is_none_or(|names| names.iter().any(is_them))
    }
}

impl Demand {
    pub fn is_empty(&self) -> bool {
        self.kind.is_empty() && self.connector.is_empty()
    }

    pub fn rules(&self) -> impl Iterator<Item = &ApprovalRule> {
        self.kind.0.iter().chain(&self.connector.0)
    }

    fn both(&self, admits: impl Fn(&ApprovalRule) -> bool) -> bool {
        let sides = [&self.kind, &self.connector];
        (sides.iter()).all(|side| side.is_empty() || side.0.iter().any(&admits))
    }

    fn counts(&self, rule: &ApprovalRule, approver: Approver<'_>) -> bool {
        let is_named = |rule: &ApprovalRule| approver.is_named_by(rule);
        is_named(rule) && self.both(is_named) && !self.excludes(approver.subject)
    }

    /// One rule is enough, so that a requester is never among the approvers.
    fn excludes(&self, subject: &str) -> bool {
        self.rules().any(|rule| rule.exclude_sender) && self.senders.contains(&Sender::of(subject))
    }

    /// Whether the rules name `subject`, even if only as an excluded sender.
    pub fn names(&self, subject: &str, directory: &Directory) -> bool {
        self.both(|rule| Approver::today(subject, directory).is_named_by(rule))
    }

    /// Whether `approval` counts toward `rule`, with the groups that its approver is still in.
    fn takes(&self, rule: &ApprovalRule, approval: &Approval, directory: &Directory) -> bool {
        let membership = approval.remaining(directory);
        let approver = Approver {
            subject: &approval.by,
            membership: membership.as_ref(),
        };
        self.counts(rule, approver)
    }

    /// How many of `given` count toward `rule`.
    pub fn count(&self, rule: &ApprovalRule, given: &[Approval], directory: &Directory) -> u32 {
        let counted = given.iter().filter(|it| self.takes(rule, it, directory));
        counted.count() as u32
    }

    /// Each rule that `given` does not meet, with how many more it needs.
    fn unmet(&self, given: &[Approval], directory: &Directory) -> Vec<(&ApprovalRule, u32)> {
        let missing =
            |rule: &ApprovalRule| (rule.needs).saturating_sub(self.count(rule, given, directory));
        let rules = self.rules().map(|rule| (rule, missing(rule)));
        rules.filter(|(_, missing)| *missing > 0).collect()
    }

    /// How many more people must approve, at the least.
    pub fn missing(&self, given: &[Approval], directory: &Directory) -> u32 {
        let unmet = self.unmet(given, directory).into_iter();
        unmet.map(|(_, missing)| missing).max().unwrap_or(0)
    }

    /// Whether an approval by `subject` would bring `given` nearer to enough.
    pub fn awaits(&self, subject: &str, given: &[Approval], directory: &Directory) -> bool {
        let approver = Approver::today(subject, directory);
        let unmet = self.unmet(given, directory);
        !given.iter().any(|it| is_same_person(&it.by, subject))
            && unmet.iter().any(|(rule, _)| self.counts(rule, approver))
    }

    /// Whether an approval by `subject` could count at all.
    pub(crate) fn admits(&self, subject: &str, directory: &Directory) -> bool {
        let approver = Approver::today(subject, directory);
        self.rules().any(|rule| self.counts(rule, approver))
    }

    /// The shortest `valid_for` of the rules that `approval` counts toward. `None` if there is no
    /// such rule.
    pub(crate) fn valid_for(&self, approval: &Approval, directory: &Directory) -> Option<Span> {
        let rules = self.rules();
        let rules = rules.filter(|rule| self.takes(rule, approval, directory));
        rules.map(|rule| rule.valid_for).min()
    }

    /// Whether `approval` has stopped counting toward a rule because its approver has left a group.
    pub(crate) fn has_lost(&self, approval: &Approval, directory: &Directory) -> bool {
        let then = Approver {
            subject: &approval.by,
            membership: approval.membership.as_ref(),
        };
        self.rules()
            .any(|rule| self.counts(rule, then) && !self.takes(rule, approval, directory))
    }

    /// Why `given` is no longer enough, if that is because an approver has left a group.
    pub(crate) fn revocation(&self, given: &[Approval], directory: &Directory) -> Option<Reason> {
        let lost = given.iter().find(|it| self.has_lost(it, directory))?;
        let reason = Cause::ApprovalRevoked.because(format!(
            "{} approved it, and has since left the group of its approvers",
            quote(&lost.by)
        ));
        (self.missing(given, directory) > 0).then_some(reason)
    }

    /// The place of `subject` in the groups that the rules name.
    pub(crate) fn membership(&self, subject: &str, directory: &Directory) -> Option<Membership> {
        let names = self
            .rules()
            .flat_map(|rule| rule.approvers.iter().flatten());
        directory.membership(subject, &Vec::from_iter(names.map(String::as_str)))
    }

    /// The people and groups who may approve. `None` for anybody.
    pub fn approvers(&self, directory: &Directory) -> Option<Vec<String>> {
        let (kind, connector) = match (names_in(&self.kind), names_in(&self.connector)) {
            (Some(kind), Some(connector)) => (kind, connector),
            (kind, connector) => return kind.or(connector),
        };
        let in_both = |name: &String| {
            if connector.contains(name) {
                return vec![name.clone()];
            }
            let is_named = |it: &&str| connector.iter().any(|name| directory.includes(name, it));
            let members = directory.members(name).into_iter();
            members.filter(is_named).map(str::to_owned).collect()
        };
        Some(distinct(kind.iter().flat_map(in_both)))
    }

    /// Who must still approve, as in "2 of `dana`, `lee`".
    pub fn describe(&self, given: &[Approval], directory: &Directory) -> String {
        let of_all = self.approvers(directory);
        let has_tiers = self.kind.0.len() > 1 || self.connector.0.len() > 1;
        let describe = |(rule, missing): (&ApprovalRule, u32)| {
            let own = rule.approvers.as_ref().filter(|_| has_tiers);
            let names = own.or(of_all.as_ref());
            match (names, missing) {
                (None, 1) if given.is_empty() => "an operator".to_owned(),
                (None, 1) => "another operator".to_owned(),
                (None, _) => format!("{missing} operators"),
                (Some(names), 1) => format!("one of {}", list(names)),
                (Some(names), _) => format!("{missing} of {}", list(names)),
            }
        };
        let mut unmet = self.unmet(given, directory);
        unmet.sort_by_key(|(rule, missing)| {
            (
                Reverse(*missing),
                rule.approvers.as_ref().map_or(usize::MAX, Vec::len),
            )
        });
        // Meeting an earlier one may meet a later one too.
        let mut telling = Vec::<(&ApprovalRule, u32)>::new();
        for (rule, missing) in unmet {
            if !telling.iter().any(|(earlier, _)| is_within(earlier, rule)) {
                telling.push((rule, missing));
            }
        }
        distinct(telling.into_iter().map(describe)).join(" and ")
    }

    /// Whether some rule has too few approvers who also satisfy the other side, whoever joins a
    /// group.
    pub(crate) fn is_impossible(&self) -> bool {
        let fixed = self.rules().filter_map(ApprovalRule::fixed_approvers);
        let named = BTreeSet::from_iter(fixed.flatten());
        let could_count = |rule: &ApprovalRule, subject: Option<&str>| {
            let could_admit = |rule: &ApprovalRule| {
                let fixed = rule.fixed_approvers();
                fixed.is_none_or(|fixed| subject.is_some_and(|it| fixed.contains(it)))
            };
            could_admit(rule) && self.both(could_admit)
        };
        self.rules().any(|rule| {
            let possible = named.iter().filter(|it| could_count(rule, Some(it)));
            !could_count(rule, None) && possible.count() < rule.needs as usize
        })
    }
}

/// Whether `wider` names all whom `rule` does.
fn is_within(rule: &ApprovalRule, wider: &ApprovalRule) -> bool {
    match (&rule.approvers, &wider.approvers) {
        (_, None) => true,
        (None, Some(_)) => false,
        (Some(names), Some(wider)) => names.iter().all(|name| wider.contains(name)),
    }
}

/// `None` if they admit anybody.
fn names_in(rules: &ApprovalRules) -> Option<Vec<String>> {
    let lists = rules.0.iter().map(|rule| rule.approvers.clone());
    let lists: Vec<_> = lists.collect::<Option<_>>()?;
    (!lists.is_empty()).then(|| distinct(lists.into_iter().flatten()))
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}
