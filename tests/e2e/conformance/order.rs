//! Endings that arrive in another order, attempts in flight, and when providers got their requests.

use super::*;

/// Charges a card and checks it, and mails if either fails. The careless one takes it for granted
/// that the charge ends first.
fn dunning(is_careless: bool) -> Puppet {
    let kind = |connector| json!({"connector": connector, "valid_in": "*"});
    let mail = |label| json!({"data": {"mailed": true}, "effects": [{"kind": "mail", "label": label, "payload": label}]});
    let once = json!({"when": [{"data": "/mailed", "is": true, "then": {}}]});
    let unless_careless = if is_careless { json!({}) } else { once.clone() };
    let both = json!([{"kind": "charge", "label": "1"}, {"kind": "check", "label": "1"}]);
    Puppet::new(json!({
        "format": 1,
        "initial": "new",
        "states": {"new": {}, "collecting": {}},
        "events": {"collect": {"schema": {"const": {}}}},
        "effects": {"charge": kind("payments"), "check": kind("cards"), "mail": kind("mail")},
        "edges": [
            {"from": ["new"], "on": "collect", "to": ["collecting"], "effects": ["charge", "check"]},
            {"from": ["collecting"], "on": "effect:charge:failed", "effects": ["mail"]},
            {"from": ["collecting"], "on": "effect:check:failed", "effects": ["mail"]},
        ],
    }))
    .on("collect", json!({"state": "collecting", "effects": both}))
    .on("effect:charge:failed", merged(mail("declined"), unless_careless))
    .on("effect:check:failed", merged(mail("expired"), once))
}

const DECLINES: [&str; 2] = [
    r#"{ provider = "payments", behaves = "reject" }"#,
    r#"{ provider = "cards", behaves = "reject" }"#,
];

#[tokio::test]
async fn a_real_host_mails_twice_if_the_charge_is_answered_last() {
    let (_host, acme, flow) = deployed(&dunning(true).wasm()).await;
    let slow = Gate::closed();
    let payments = acme.connector("payments", json!({})).await;
    payments.always(Reply::status(402).after(&slow));
    let cards = acme.connector("cards", json!({})).await;
    cards.always(Reply::status(400));
    let mail = acme.connector("mail", json!({})).await;
    flow.instance("1").apply("collect", json!({})).await;
    mail.until_requests(1).await;
    slow.open();
    assert_eq!(mail.until_requests(2).await.len(), 2);
}

#[tokio::test]
async fn the_second_mail_is_found_with_any_seed_and_no_scenario() {
    let careless = dunning(true).wasm();
    let mended = dunning(false).wasm();
    for seed in 1..=5 {
        let report = check(&careless).seed(seed).run().await.unwrap();
        let found = failure(&report, "ending_order:mail");
        assert_mentions(
            &found.detail,
            &["`charge` is slow", "2 of `mail`, two of them at once"],
        );
        assert_eq!(
            steps(found).last(),
            Some(&r#"{ effect = "charge", hold = false }"#)
        );
        let twice = [steps(found), vec!["{ expect.applied.mail = 2 }"]].concat();
        assert_eq!(scenario_fails(&careless, "", &twice).await, None);

        let report = check(&mended).seed(seed).run().await.unwrap();
        assert!(
            report.findings().iter().all(|it| it.code != "ending_order"),
            "{report}"
        );
    }
    let allowed = check(&careless).scenarios("s.toml", r#"allow = ["ending_order:mail"]"#);
    assert!(allowed.run().await.unwrap().passed());
}

#[tokio::test]
async fn a_scenario_must_hold_in_every_order_unless_it_says_otherwise() {
    let steps = [
        DECLINES[0],
        DECLINES[1],
        r#"{ send = "collect", expect.applied.mail = 1 }"#,
    ];
    let careless = dunning(true).wasm();
    let detail = scenario_fails(&careless, "", &steps).await.unwrap();
    assert_mentions(
        detail,
        &["in the order below", "`applied.mail` has 2, not 1"],
    );
    assert_eq!(
        scenario_fails(&careless, r#"order = "declared""#, &steps).await,
        None
    );
    assert_eq!(
        scenario_fails(&dunning(false).wasm(), "", &steps).await,
        None
    );
}

#[tokio::test]
async fn an_expected_list_need_only_be_in_order_when_the_endings_are() {
    let expired = json!({"effects": [{"kind": "mail", "label": "expired", "payload": "expired"}]});
    let wasm = dunning(true).on("effect:check:failed", expired).wasm();
    let expecting = async |list: &str| {
        let send = format!(r#"{{ send = "collect", expect.applied.mail = {list} }}"#);
        scenario_fails(&wasm, "", &[DECLINES[0], DECLINES[1], &send]).await
    };
    assert_eq!(expecting(r#"["declined", "expired"]"#).await, None);
    assert!(expecting(r#"["expired", "declined"]"#).await.is_some());
}

#[tokio::test]
async fn a_scenario_holds_an_attempt_in_flight_and_asks_when_it_was_received() {
    let wasm = dunning(true).wasm();
    let expecting = async |timing: &str| {
        let steps = [
            DECLINES[0],
            DECLINES[1],
            r#"{ effect = "charge", hold = true }"#,
            r#"{ send = "collect" }"#,
            r#"{ wait = "10h", expect = { effects.charge = ["attempting"], applied.mail = 1 } }"#,
            &format!(r#"{{ effect = "charge", hold = false, expect.received.mail.{timing} }}"#),
        ];
        scenario_fails(&wasm, "", &steps).await
    };
    for (met, unmet, words) in [
        (r#"apart = "10h""#, r#"apart = "1d""#, "less than 1d apart"),
        (
            r#"within = { zone = "UTC", from = "08:00", to = "20:00" }"#,
            r#"within = { zone = "Europe/Berlin", from = "08:00", to = "20:00" }"#,
            "at 2027-01-04T19:00:00Z, outside 08:00 to 20:00",
        ),
        (
            "at = [2027-01-04T10:00:00+01:00, 2027-01-04T19:00:00Z]",
            "at = [2027-01-04T09:00:00Z, 2027-01-04T09:00:00Z]",
            "`received.mail.at[1]`",
        ),
    ] {
        assert_eq!(expecting(met).await, None);
        assert_mentions(expecting(unmet).await.unwrap(), &[words]);
    }
    let unheld = scenario_fails(&wasm, "", &[r#"{ effect = "charge", hold = false }"#]).await;
    assert_mentions(unheld.unwrap(), &["no `charge` is held"]);
}
