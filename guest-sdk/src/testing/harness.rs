//! The world behind a simulation, and the checks after each thing that a test does to it.

use stateward_rules::world::{Provider, World, asks_a_model};

use super::{native::Native, script::Script};

pub(super) struct Harness {
    pub(super) world: World<Native>,
    pub(super) may_block: bool,
    pub(super) varies_order: bool,
    script: Script,
    events: u64,
    /// Connectors whose kind has been guessed, or set by the test.
    pub(super) known_connectors: Vec<String>,
}

impl Harness {
    pub(super) fn new(world: World<Native>) -> Self {
        let mut harness = Self {
            script: Script::new(world.clone()),
            world,
            may_block: false,
            varies_order: true,
            events: 0,
            known_connectors: Vec::new(),
        };
        harness.recognise_models();
        harness
    }

    /// A test has no configuration to say which connectors are models, so that is guessed.
    pub(super) fn recognise_models(&mut self) {
        for kind in self.world.definition().clone().effects.values() {
            if asks_a_model(kind) && !self.known_connectors.contains(&kind.connector) {
                self.known_connectors.push(kind.connector.clone());
                let connector = kind.connector.clone();
                self.set_up(move |world| {
                    world.provider(&connector, |provider| {
                        provider.terms = Provider::model().terms;
                        provider.is_model = true;
                    });
                });
            }
        }
    }

    pub(super) fn next_event_id(&mut self) -> String {
        self.events += 1;
        format!("sent-{}", self.events)
    }

    /// For a change that sets nothing off.
    #[track_caller]
    pub(super) fn set_up(&mut self, change: impl Fn(&mut World<Native>) + 'static) {
        change(&mut self.world);
        self.script.push(String::new(), move |world| {
            change(world);
            String::new()
        });
    }

    #[track_caller]
    pub(super) fn run(&mut self, input: impl Fn(&mut World<Native>) + 'static) {
        self.set_up(input);
        self.check_progress();
    }

    /// For an input that may be refused.
    #[track_caller]
    pub(super) fn attempt<T>(
        &mut self,
        input: impl Fn(&mut World<Native>) -> Result<T, String> + 'static,
    ) -> Result<T, String> {
        let describe = |result: &Result<T, String>| match result {
            Ok(_) => "the call is accepted".to_owned(),
            Err(_) => "the call is refused".to_owned(),
        };
        let result = input(&mut self.world);
        self.script
            .push(describe(&result), move |world| describe(&input(world)));
        self.check_progress();
        result
    }

    /// Notes something that the test has seen, which must be the same in every order.
    #[track_caller]
    pub(super) fn see(&self, describe: impl Fn(&World<Native>) -> String + 'static) {
        // Before the first race, no order makes a difference.
        if !self.world.races().is_empty() {
            self.script
                .push(describe(&self.world), move |world| describe(world));
        }
    }

    #[track_caller]
    fn check_progress(&self) {
        let turns = self.world.most_turns;
        assert!(
            !self.world.hit_turn_limit(),
            "the workflow is still busy after {turns} steps and attempts in one call"
        );
        if let Some(reason) = self.blocked().filter(|_| !self.may_block) {
            panic!(
                "the instance is blocked: {reason}\nIf the test means that, call `allow_blocking` \
                 first."
            );
        }
    }

    #[track_caller]
    pub(super) fn must(
        &mut self,
        input: impl Fn(&mut World<Native>) -> Result<(), String> + 'static,
    ) {
        if let Err(reason) = self.attempt(input) {
            panic!("{reason}");
        }
    }

    pub(super) fn blocked(&self) -> Option<&str> {
        let instance = self.world.instance();
        instance
            .stall
            .as_ref()
            .filter(|_| instance.is_blocked())
            .map(|stall| stall.reason.detail.as_str())
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "\nWhat happened in the simulation:\n{}",
                self.world.timeline_text()
            );
        } else if self.varies_order
            && let Err(difference) = self.script.vary(self.world.races(), self.may_block)
        {
            panic!("{difference}");
        }
    }
}
