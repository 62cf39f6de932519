//! A ledger's windows, against a list of everything that was spent.

use serde_json::{Value, json};
use stateward_rules::{json::Tree, *};

use crate::dice::Dice;

const TIMEOUT: Span = Span::from_millis(300);

fn ledger(limits: Value) -> Ledger {
    let limits = RateLimits::of_connector(Some(&Json::of(&limits)), None).unwrap();
    Ledger {
        limits: limits.listed().to_vec(),
        ..Ledger::default()
    }
}

fn claim(ledger: &mut Ledger, now: u64, cents: u64) -> Result<Grant, Refusal> {
    let spender = Spender {
        salt: "",
        tenant: "",
        workflow: "",
        key: "",
        payload: &Json::of(&json!({"cents": cents})).tree(),
    };
    let mut claim = Claim::default();
    claim.demands.add(&ledger.limits, spender).unwrap();
    ledger.now.real = Time::from_millis(now);
    claim.demands.0.keys().for_each(|id| ledger.open(id));
    ledger.grant(&claim, None, now, TIMEOUT)
}

fn at(millis: u64) -> Moment {
    Moment {
        real: Time::from_millis(millis),
        manual: None,
    }
}

#[test]
fn no_window_holds_more_than_its_maximum_and_little_room_goes_unused() {
    const PER: u64 = 20_000;
    const MAX: u64 = 20_000;
    for seed in 0..3 {
        let mut dice = Dice::new(seed);
        let mut ledger = ledger(json!([{"max": MAX, "per": "20s", "sum": "/cents"}]));
        let mut in_flight = Vec::<(u64, Grant, bool)>::new();
        let mut applied = Vec::new();
        let mut now = 1_000_000;
        for _ in 0..4000 {
            now += 1 + dice.below(50);
            for (over, grant, is_applied) in in_flight.extract_if(.., |it| it.0 <= now) {
                ledger.settle(&grant, GrantUse::Sent, at(over));
                if !is_applied {
                    ledger.take_notice(&LimitNotice::Returned(grant.ticket), at(now));
                }
            }
            let cents = 1 + dice.below(100);
            let Ok(grant) = claim(&mut ledger, now, cents) else {
                continue;
            };
            let takes = 1 + dice.below(TIMEOUT.millis());
            let is_applied = dice.chance(90);
            applied.extend(is_applied.then(|| (now + dice.below(takes), cents)));
            // Now and then the host dies, and nobody says what came of it.
            if dice.chance(97) {
                in_flight.push((now + takes, grant, is_applied));
            }
        }
        let from = |start: u64| {
            let within = applied
                .iter()
                .filter(|it| (start..=start + PER).contains(&it.0));
            within.map(|it| it.1).sum::<u64>()
        };
        let fullest = applied.iter().map(|it| from(it.0)).max().unwrap();
        assert!(fullest <= MAX, "seed {seed}: {fullest}");
        let total: u64 = applied.iter().map(|it| it.1).sum();
        let allowed = MAX * (now - 1_000_000) / PER;
        assert!(
            total * 100 > allowed * 93,
            "seed {seed}: {total} of {allowed}"
        );
    }
}

#[test]
fn an_account_stays_small_however_much_its_window_holds() {
    let mut ledger = ledger(json!([{"max": 1_000_000, "per": "1d"}]));
    for now in (0..5000).map(|request| 1_000_000 + request * 7) {
        let grant = claim(&mut ledger, now, 0).unwrap();
        ledger.settle(&grant, GrantUse::Sent, at(now));
    }
    let (id, account) = ledger.accounts.first_key_value().unwrap();
    assert_eq!(ledger.spent(id, &ledger.limits[0]), Amount::whole(5000));
    assert!(Json::of(account).as_str().len() < 4000);
}

#[test]
fn a_sum_comes_back_if_no_attempt_is_recorded_for_it() {
    let mut ledger = ledger(json!([{"max": 100, "per": "1d", "sum": "/cents"}]));
    let recorded = claim(&mut ledger, 1000, 60).unwrap();
    claim(&mut ledger, 1001, 40).unwrap();
    ledger.take_notice(&LimitNotice::Recorded(recorded.ticket), at(1002));
    ledger.now = at(1001 + Grant::SEND_WITHIN.millis());
    ledger.expire_sums();
    assert!(claim(&mut ledger, 3002, 1).is_err());

    ledger.now = at(9000);
    ledger.expire_sums();
    assert!(claim(&mut ledger, 9000, 41).is_err());
    assert!(claim(&mut ledger, 9001, 40).is_ok());
}

#[test]
fn an_amount_keeps_its_digits_and_is_never_rounded_down() {
    let read = |number: &str| Amount::of(&Tree::Number(number.into())).map(|it| it.to_string());
    for (written, meant) in [
        ("0.0", "0"),
        ("12.50", "12.5"),
        ("1.25E+2", "125"),
        ("9223372036854775809", "9223372036854775809"),
        ("0.30000000000000004", "0.300000001"),
        ("1e-400", "0.000000001"),
    ] {
        assert_eq!(read(written).as_deref(), Ok(meant));
        assert_eq!(meant.parse::<Amount>().unwrap().to_string(), meant);
    }
    for refused in ["-0.1", "1e21", "1e99999999999999999999", "1e-99999999999"] {
        assert!(read(refused).is_err(), "{refused}");
    }
}
