//! All that a test has done and seen, to play again with its endings in other orders.

use std::{cell::RefCell, panic::Location};

use stateward_rules::world::{Order, Race, World, try_other_orders};

use super::native::Native;

pub(super) struct Script {
    start: World<Native>,
    calls: RefCell<Vec<Call>>,
}

/// Makes a call, and says what came of it.
type Repeat = dyn Fn(&mut World<Native>) -> String;

struct Call {
    place: &'static Location<'static>,
    seen: String,
    repeat: Box<Repeat>,
}

impl Script {
    pub(super) fn new(start: World<Native>) -> Self {
        Self {
            start,
            calls: RefCell::default(),
        }
    }

    #[track_caller]
    pub(super) fn push(
        &self,
        seen: String,
        repeat: impl Fn(&mut World<Native>) -> String + 'static,
    ) {
        self.calls.borrow_mut().push(Call {
            place: Location::caller(),
            seen,
            repeat: Box::new(repeat),
        });
    }

    /// Describes the first order in which the test would have gone otherwise.
    pub(super) fn vary(&self, races: &[Race], may_block: bool) -> Result<(), String> {
        try_other_orders(races, |order| self.play(order, may_block))
    }

    fn play(&self, order: Order, may_block: bool) -> Result<Vec<Race>, String> {
        let mut world = self.start.clone();
        world.order = order;
        for Call {
            place,
            seen,
            repeat,
        } in &*self.calls.borrow()
        {
            let now = repeat(&mut world);
            let difference = if world.hit_turn_limit() {
                "the workflow does not come to rest".to_owned()
            } else if world.instance().is_blocked() && !may_block {
                "the instance is blocked".to_owned()
            } else if now != *seen {
                format!("{now}, where the test saw that {seen}")
            } else {
                continue;
            };
            return Err(format!(
                "endings can arrive in another order, and then, at {place}, {difference}\nIf the \
                 test is about one order, call `keep_order`.\n\nWhat happens in that order:\n{}",
                world.timeline_text()
            ));
        }
        Ok(world.races().to_vec())
    }
}
