//! A test plays the instance's children, and its parent.

use stateward_sdk::effect::Reason;

use super::*;

type Count = Child<Add>;

/// `Poke` starts a child, whose data becomes the total. A cancellation closes the instance.
fn parent() -> Sim {
    fn begin(_: &mut Step, _: Poke, children: Emit<Count>) -> Result {
        children.declare("one", Child::new("counter", "k", Add { amount: 1 }));
        Ok(())
    }
    fn finished(step: &mut Step, finished: child::Finished<Add, u64>) -> Result {
        let child = finished.response.filter(|child| child.state == "done");
        step.data.total = child.map_or(0, |child| child.data);
        Ok(())
    }
    fn cancelled(_: &mut Step, _: child::Cancelled) -> Result<State> {
        Ok(Closed)
    }
    let mut sim = start(
        flow()
            .stay([Open], begin)
            .stay([Open], finished)
            .edge([Open], [Closed], cancelled)
            .effect::<Count>([Open]),
    );
    sim.send::<Poke>(());
    sim
}

#[test]
fn a_child_runs_until_the_test_finishes_it() {
    let mut sim = parent();
    sim.advance(days(100));
    assert_eq!(sim.children::<Count>(), ["one"]);
    sim.finish_child::<Count>("one", "done", 42);
    assert_eq!(sim.statuses::<Count>(), ["succeeded"]);
    assert_eq!(sim.data().total, 42);
}

#[test]
fn a_child_that_refuses_or_is_erased_fails_its_effect() {
    let ended = |end: fn(&mut Sim)| {
        let mut sim = parent();
        end(&mut sim);
        let effect = sim.effects::<Count>().remove(0);
        (effect.status, effect.reason)
    };
    assert_eq!(
        ended(|sim| sim.fail_child::<Count>("one", "no stock")),
        ("failed", Some(Reason::Rejected))
    );
    assert_eq!(
        ended(|sim| sim.erase_child::<Count>("one")),
        ("failed", Some(Reason::Erased))
    );
}

#[test]
fn a_parents_cancellation_is_passed_on_to_the_children() {
    let mut sim = parent();
    sim.cancel_by_parent("no longer wanted");
    sim.assert_state(Closed);
    assert_eq!(sim.statuses::<Count>(), ["cancelled"]);
}

#[test]
#[should_panic(expected = "no child of `add` (`two`) is running; running: `add` (`one`)")]
fn ending_a_child_that_is_not_running_names_those_that_are() {
    parent().finish_child::<Count>("two", "done", 1);
}
