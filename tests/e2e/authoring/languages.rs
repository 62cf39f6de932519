//! Workflows in TypeScript and in Python: the invoice, a new project, and the rest of what their
//! SDKs offer.

use super::{toolchains::*, *};

macro_rules! in_both_languages {
    ($($test:ident),+) => {$(
        mod $test {
            #[tokio::test]
            async fn in_typescript() {
                let Some(toolchain) = super::Toolchain::js() else { return };
                super::$test(toolchain).await;
            }

            #[tokio::test]
            async fn in_python() {
                let Some(toolchain) = super::Toolchain::python() else { return };
                super::$test(toolchain).await;
            }
        }
    )+};
}

in_both_languages!(
    the_invoice_behaves_as_in_rust,
    a_new_project_passes_its_tests,
    the_sdk_reaches_the_whole_contract,
    the_sdk_spans_many_instances
);

#[tokio::test]
async fn schemas_from_zod_accept_what_zod_accepts_or_name_the_obstacle() {
    let Some(toolchain) = Toolchain::js() else {
        return;
    };
    let project = toolchain.new_project("schemas").await;
    let script = project.path.join("src/schemas.ts");
    fs::copy(checkout("tests/languages/zod-schemas.ts"), &script).unwrap();
    let mut tsx = Command::new(project.path.join("node_modules/.bin/tsx"));
    let printed = Ran::of(tsx.arg(script).current_dir(&project.path))
        .await
        .ok();
    assert_schemas_agree(
        &printed,
        &[
            ("duration", &["look-ahead", "`refine`"]),
            ("json", &["recursive", "`unknown()`"]),
        ],
    )
    .await;
}

fn assert_every_scenario_passed(report: &Value) {
    let results = column(&report["scenarios"], "/result");
    assert!(
        results.len() >= 4 && results.iter().all(|result| result == "passed"),
        "{report:#}"
    );
    assert!(
        report["edges"]
            .as_array()
            .unwrap()
            .iter()
            .all(|edge| edge["reached"] == true),
        "{report:#}"
    );
}

async fn the_invoice_behaves_as_in_rust(toolchain: Toolchain) {
    let project = toolchain.copy_of_the_example();
    let component = project.build().await;
    for file in ["scenarios.toml", "drafting.toml"] {
        let original = checkout("examples/invoice").join(file);
        fs::copy(original, project.path.join(file)).unwrap();
    }
    let report = project
        .check(
            &component,
            "--scenarios scenarios.toml --scenarios drafting.toml",
        )
        .await;
    assert_every_scenario_passed(&report);

    let (host, acme, flow) = hosting(&component).await;
    let rust = acme.deploy("rust", guest("invoice")).await;
    let outline = async |workflow: &Workflow| {
        let definition = workflow.get("").await.ok()["definition"].take();
        let kinds = definition["effects"].as_object().unwrap().values();
        let kinds = Vec::from_iter(kinds.map(|kind| {
            [
                &kind["connector"],
                &kind["valid_in"],
                &kind["retry"]["attempts"],
            ]
        }));
        json!([
            definition["initial"],
            definition["edges"],
            definition["sources"],
            kinds
        ])
    };
    assert_eq!(outline(&flow).await, outline(&rust).await);

    let books = acme.source("invoices", json!({})).await;
    let mail = acme.connector("mail", json!({})).await;
    let model = acme.model("model", "openai").await;
    acme.put("notes/reminder-style", json!({"tone": "Be warm."}))
        .await
        .ok();
    books.set(
        "größe",
        json!({"paid": false, "email": "buyer@example.com", "amount": 12905}),
    );
    let twins = [flow.instance("größe"), rust.instance("größe")];
    for invoice in &twins {
        invoice.apply("send", Value::Null).await;
    }
    // The second draft has a figure, so it is not used.
    for (wait, opening, endings) in [("7d", "Grüße 🧾", 2), ("5d", "Pay ½ now.", 4)] {
        model.say(json!({"opening": opening}));
        host.advance(wait).await;
        for invoice in &twins {
            invoice
                .until_items(
                    "effects",
                    Value::Array(vec![json!({"status": "succeeded"}); endings]),
                )
                .await;
        }
    }
    let sent = mail.payloads();
    let prompts = model.prompts();
    // After the first line comes the answer's schema, which each language spells in its own way.
    let asked = Vec::from_iter(prompts.iter().map(|(_, user)| user.lines().next().unwrap()));
    assert_eq!((&sent[0], &sent[2]), (&sent[1], &sent[3]));
    assert_eq!((asked[0], asked[2]), (asked[1], asked[3]));
    assert_eq!(sent[0]["text"], "Grüße 🧾\n\nInvoice größe: 129.05 is due.");
    assert_eq!(
        sent[2]["text"],
        "Your payment is still outstanding.\n\nInvoice größe: 129.05 is due."
    );
    assert_eq!(
        twins[0].view().await["timers"],
        twins[1].view().await["timers"]
    );

    books.set(
        "größe",
        json!({"paid": false, "email": "buyer@example.com", "amount": "a secret sum"}),
    );
    host.advance("7d").await;
    let stall = twins[0].reaches(json!({"status": "blocked"})).await["stall"].to_string();
    assert!(
        stall.contains("/amount") && !stall.contains("secret"),
        "{stall}"
    );
}

async fn a_new_project_passes_its_tests(toolchain: Toolchain) {
    let project = toolchain.new_project("my-cart").await;
    let test = if toolchain.language == "js" {
        "npm test"
    } else {
        ".venv/bin/python -m pytest"
    };
    let said = Ran::of(
        Command::new("sh")
            .args(["-c", test])
            .current_dir(&project.path),
    )
    .await
    .ok();
    assert!(
        said.contains("pass 2") || said.contains("2 passed"),
        "{said}"
    );

    assert_every_scenario_passed(&project.check(&project.build().await, "--strict").await);
}

/// Builds and deploys one of the workflows in `tests/languages`.
async fn hosting_source(toolchain: Toolchain, name: &str) -> (Host, Tenant, Workflow) {
    let project = toolchain.new_project(name).await;
    let extension = toolchain.extension;
    let source = checkout(&format!("tests/languages/{name}.{extension}"));
    let workflow = project.path.join(format!("src/workflow.{extension}"));
    fs::copy(source, workflow).unwrap();
    hosting(&project.build().await).await
}

async fn the_sdk_spans_many_instances(toolchain: Toolchain) {
    let (host, _acme, flow) = hosting_source(toolchain, "crew").await;
    assert_eq!(
        flow.get("").await.ok()["definition"]["requires"],
        json!(["children", "cron_timers", "groups", "runs"])
    );
    let are = async |names: &[&str], state: &str| {
        for name in names {
            let worker = flow.instance(&format!("worker-{name}"));
            worker.reaches(json!({"state": state})).await;
        }
    };

    let lead = flow.instance("lead");
    lead.apply("launch", Value::Null).await;
    for crew in [&["1", "2"][..], &["last"]] {
        are(crew, "working").await;
        host.advance("1d").await;
    }
    let data = json!({"run": 1, "succeeded": 2, "last": "done"});
    lead.reaches(json!({"state": "done", "data": data})).await;

    lead.apply("launch", Value::Null).await;
    are(&["1", "2"], "working").await;
    lead.apply("stop", Value::Null).await;
    are(&["1", "2"], "stopped").await;
    assert_has(
        &lead.view().await["data"],
        json!({"run": 2, "succeeded": 0}),
    );
}

async fn the_sdk_reaches_the_whole_contract(toolchain: Toolchain) {
    let (_host, acme, flow) = hosting_source(toolchain, "desk").await;

    let desk = flow.instance("d-1");
    let refused = desk.send("ask", json!({"topic": "nothing"})).await;
    assert_mentions(&refused.json["detail"], &["ask about something"]);
    assert_mentions(
        &desk
            .send("ask", json!({"topic": "x".repeat(21)}))
            .await
            .json["detail"],
        &["schema"],
    );

    desk.apply("ask", json!({"topic": "größe 🧾"})).await;
    let asked = json!({
        "state": "asked",
        "revision": 1,
        "data": {"topics": ["größe 🧾"]},
        "timers": [{"name": "nag"}],
    });
    assert_has(&desk.view().await, asked);
    let found = flow
        .items(&format!("instances?where.topic={}", encode("größe 🧾")))
        .await;
    assert_has(&found, json!([{"key": "d-1"}]));
    assert_eq!(
        flow.view().await["definition"]["subjects"],
        json!(["/owner"])
    );
    assert_eq!(desk.history().await[0]["log"], "asked about größe 🧾\n");

    desk.apply("drop", Value::Null).await;
    assert_has(&desk.view().await, json!({"state": "idle", "timers": []}));
    assert_has(
        &desk.effects().await,
        json!([{"status": "cancelled", "reason": "withdrawn"}]),
    );

    desk.apply("ask", json!({"topic": "size", "owner": "dana"}))
        .await;
    let task = acme
        .only_task(json!({"question": "size", "owner": "dana"}))
        .await;
    acme.member("dana", &["operate"])
        .await
        .act(&task, "accept", json!({}))
        .await
        .ok();
    desk.reaches(
        json!({"state": "taken", "data": {"topics": ["größe 🧾", "size"], "owner": "dana"}}),
    )
    .await;

    let model = acme.model("model", "openai").await;
    model.say(json!({"reasoning": "It is late.", "answer": true}));
    flow.instance("d-3").apply("judge", Value::Null).await;
    assert_mentions(
        model.until_requests(1).await[0].text(),
        &[r#""properties":{"reasoning":{"type":"string"},"answer":"#],
    );

    acme.connector("shop", json!({})).await;
    let buyer = flow.instance("d-4");
    buyer.apply("order", Value::Null).await;
    let approval = json!([{"summary": "Buy a desk for €900.00", "needs": 2}]);
    let task = acme.until_items("tasks?key=d-4", approval).await[0].take();
    let lee = acme.member("lee", &["operate"]).await;
    let denied = lee.act(&task, "deny", json!({"reason": "too dear"}));
    denied.await.ok();
    buyer
        .reaches(json!({"data": {"denied": "lee: too dear"}}))
        .await;

    let broken = flow.instance("d-2");
    broken
        .send("ask", json!({"topic": "bugs"}))
        .await
        .expect(202);
    let task = acme
        .until_items("tasks?key=d-2", json!([{"reason": "trap"}]))
        .await[0]
        .take();
    assert_mentions(&task["log"], &["a bug in the handler"]);
}
