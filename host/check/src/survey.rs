//! Explores a workflow once by itself, and once more from each scenario.
//!
//! No exploration depends on another scenario's, so adding a scenario cannot take a finding away.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use stateward_rules::json;

use crate::{
    explore::{Explorer, Findings},
    hazard,
    play::Versions,
    scenario::{Samples, Scenario},
    threshold::Sides,
    upgrade::Upgrades,
};

/// Each scenario adds this part of the effort.
const SCENARIO_SHARE: u64 = 4;

/// What all explorations have come to.
#[derive(Default)]
pub struct Survey {
    pub found: Findings,
    pub situations: BTreeSet<String>,
    /// The positions of the edges on which a step was applied.
    pub reached: BTreeSet<usize>,
    /// How often each hazard was brought about.
    pub hazards: BTreeMap<&'static str, u32>,
    pub sides: Sides,
    pub upgrades: Upgrades,
    undrawable: BTreeSet<String>,
    drawn: BTreeSet<String>,
}

pub struct Plan<'a> {
    pub versions: &'a Rc<Versions>,
    /// Those of the files, without any scenario's.
    pub samples: &'a Samples,
    pub scenarios: &'a [Scenario],
    pub seed: u64,
    pub effort: u64,
}

impl Survey {
    pub fn of(plan: &Plan<'_>, progress: &dyn Fn(&str)) -> Self {
        let Plan {
            versions, effort, ..
        } = *plan;
        let mut survey = Self::default();
        progress("Exploring");
        let mut first = Explorer::new(versions, &versions.new, plan.samples, plan.seed);
        first.walk(effort / 2);
        survey.provoke(&mut first, effort / 4, effort / 4, progress);
        survey.add(&first, None, effort, progress);

        for scenario in plan.scenarios {
            progress("Exploring from the scenarios");
            let mut samples = plan.samples.clone();
            samples.learn(scenario, &versions.new.definition);
            let hash = json::hash(&[&plan.seed.to_string(), &scenario.name]);
            let seed = hash
                .iter()
                .take(8)
                .fold(0, |seed, byte| seed << 8 | u64::from(*byte));
            let share = effort / SCENARIO_SHARE;
            let mut explorer = Explorer::new(versions, &versions.new, &samples, seed);
            if !scenario.upgrades() {
                explorer.follow(scenario);
            }
            // The author's own values get past guards that generated ones may not.
            explorer.try_thresholds(share / 4);
            explorer.try_boundaries(share / 4);
            explorer.walk(share / 2);
            explorer.leave_to(&first);
            survey.provoke(&mut explorer, effort / 4, share / 4, &|_| ());
            survey.add(&explorer, Some(scenario), share, &|_| ());
        }
        survey
    }

    /// The hazards, the boundary values, and a walk from where those have led.
    fn provoke(
        &mut self,
        explorer: &mut Explorer<'_>,
        effort: u64,
        walk: u64,
        progress: &dyn Fn(&str),
    ) {
        progress("Trying boundary values");
        explorer.try_boundaries(effort);
        explorer.try_thresholds(effort);
        progress("Replaying the hazards");
        hazard::replay(explorer, &mut self.hazards, effort);
        progress("Exploring further");
        explorer.walk(walk);
        explorer.try_boundaries(walk);
    }

    fn add(
        &mut self,
        explorer: &Explorer<'_>,
        scenario: Option<&Scenario>,
        effort: u64,
        progress: &dyn Fn(&str),
    ) {
        self.found.extend(&explorer.found);
        self.situations.extend(explorer.situations.keys().cloned());
        self.reached.extend(&explorer.reached);
        self.sides.0.extend(explorer.sides.0.iter().cloned());
        self.undrawable.extend(explorer.undrawable.iter().cloned());
        self.drawn.extend(explorer.drawn.iter().cloned());
        if let Some(old) = &explorer.versions.old {
            progress("Upgrading instances of the old version");
            self.upgrades.explore(explorer, old, scenario, effort);
        }
    }

    /// The events, sources and answers whose schemas were too hard to meet.
    pub fn undrawable(&self) -> Vec<&String> {
        self.undrawable.difference(&self.drawn).collect()
    }
}
