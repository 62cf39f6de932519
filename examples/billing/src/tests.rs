use stateward_sdk::testing::{Simulation, json};

use super::*;

type Sim = Simulation<State, Data>;

/// A run that has not started, over these pages of customer numbers.
fn with_pages(pages: &[Vec<u32>]) -> Sim {
    let mut sim = Simulation::new(workflow(), "run-2027-01-01");
    for (index, numbers) in pages.iter().enumerate() {
        let customer = |number| json!({"id": format!("cus_{number}"), "cents": 900});
        let customers = Vec::from_iter(numbers.iter().map(customer));
        let next = (index + 1 < pages.len()).then(|| (index + 1).to_string());
        let key = match index {
            0 => FIRST_PAGE.to_owned(),
            _ => index.to_string(),
        };
        sim.source::<Page>()
            .set(&key, json!({"customers": customers, "next": next}));
    }
    sim
}

fn run(sim: &mut Sim) -> String {
    sim.send::<Start>(json!({"report_to": "finance@example.com"}));
    sim.advance(hours(1));
    sim.assert_state(Done);
    assert_eq!(sim.exceptions(), []);
    let summaries = sim.received::<Summary>();
    assert_eq!(summaries.len(), 1);
    summaries[0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn every_page_is_charged() {
    let pages = Vec::from_iter((0..10).map(|page| Vec::from_iter(page * 50..page * 50 + 50)));
    let mut sim = with_pages(&pages);
    assert_eq!(
        run(&mut sim),
        "run-2027-01-01: 500 charged, 0 failed, 0 not sent"
    );
    assert_eq!(sim.received::<Charge>().len(), 500);
}

#[test]
fn a_declined_card_is_counted_and_opens_no_task() {
    let mut sim = with_pages(&[vec![1, 2, 3]]);
    sim.provider::<Charge>()
        .reject_next(json!({"error": "card_declined"}));
    assert_eq!(
        run(&mut sim),
        "run-2027-01-01: 2 charged, 1 failed, 0 not sent"
    );
}

#[test]
fn a_customer_on_two_pages_is_charged_once() {
    let mut sim = with_pages(&[vec![1, 2], vec![2, 3]]);
    assert_eq!(
        run(&mut sim),
        "run-2027-01-01: 3 charged, 0 failed, 1 not sent"
    );
    assert_eq!(sim.received::<Charge>().len(), 3);
}

#[test]
fn a_month_without_customers_still_has_its_summary() {
    let mut sim = with_pages(&[vec![]]);
    assert_eq!(
        run(&mut sim),
        "run-2027-01-01: 0 charged, 0 failed, 0 not sent"
    );
}

#[test]
fn a_date_is_not_billed_again() {
    let mut sim = with_pages(&[vec![1]]);
    run(&mut sim);
    sim.assert_refused::<Start>(json!({"report_to": "x@example.com"}), "billed already");
    assert_eq!(sim.received::<Charge>().len(), 1);
}
