//! Fan-outs in the kit.

use super::*;

fn page(step: &mut Step, from: u64, mail: &Emit<Mail>) {
    let mails = step.group("mails");
    for number in from..from + 50 {
        mail.declare(number.to_string(), Mail { text: "hello" })
            .group(&mails);
    }
    if from < 450 {
        mails.more();
    }
}

fn fan_out() -> Sim {
    let first = |step: &mut Step, _: Poke, mail: Emit<Mail>| {
        page(step, 0, &mail);
        Ok(())
    };
    let next = |step: &mut Step, more: group::More, mail: Emit<Mail>| {
        page(step, more.declared, &mail);
        Ok(())
    };
    let joined = |step: &mut Step, joined: group::Joined| {
        step.data.total += joined.succeeded;
        Ok(())
    };
    start(
        flow()
            .stay([Open], first)
            .stay([Open], next)
            .stay([Open], joined)
            .effect::<Mail>([Open]),
    )
}

#[test]
fn a_group_is_fed_as_its_provider_takes_the_members() {
    let mut sim = fan_out();
    sim.provider::<Mail>().pause();
    sim.send::<Poke>(());
    let mails = sim.group("mails");
    assert_eq!(
        (mails.status, mails.declared, mails.open),
        ("open", 150, 150)
    );

    sim.provider::<Mail>().reject_next(());
    sim.provider::<Mail>().resume();
    let mails = sim.group("mails");
    assert_eq!((mails.status, mails.failed), ("joined", 1));
    assert_eq!(sim.data().total, 499);
    assert_eq!(sim.exceptions(), []);
}

#[test]
#[should_panic(expected = "there is no group `mail`; did you mean `mails`?")]
fn an_unknown_group_panics_with_the_nearest_name() {
    let mut sim = fan_out();
    sim.send::<Poke>(());
    sim.group("mail");
}
