//! Mistakes in a scenario file, and files that are no component.

use super::*;

async fn mistake(wasm: &[u8], text: String) -> (usize, String) {
    let report = check(wasm)
        .effort(0)
        .scenarios("s.toml", text)
        .run()
        .await
        .unwrap();
    let finding = failure(&report, "scenario_file:");
    (finding.line.unwrap(), finding.detail.clone())
}

#[tokio::test]
async fn mistake_in_a_step_is_reported_with_its_line_and_its_fix() {
    let wasm = shop().wasm();
    for (step, words) in [
        (r#"{ sned = "place" }"#, "did you mean `send`?"),
        (
            r#"{ send = "plcae" }"#,
            "no event `plcae`; did you mean `place`?",
        ),
        (r#"{ send = "place", dat = {} }"#, "did you mean `data`?"),
        (r#"{ send = "place", wait = "1d" }"#, "steps of their own"),
        (r#"{ send = "place", data = nan }"#, "not JSON"),
        ("{ send = \u{201c}place\u{201d} }", "U+201C"),
        (r#"{ wait = "7 days" }"#, "like 250ms"),
        ("{ wait = 7 }", "a duration like"),
        ("{ wait = 2027-03-01T09:00:00 }", "with an offset"),
        (
            r#"{ source = "order", missing = true }"#,
            "did you mean `orders`?",
        ),
        (r#"{ source = "orders" }"#, "just one of"),
        (
            r#"{ provider = "mail", behaves = "dwon" }"#,
            "did you mean `down`?",
        ),
        (
            r#"{ provider = "mail", behaves = "down", times = 0 }"#,
            "from 1 to 1000",
        ),
        (
            r#"{ provider = "mail", behaves = "down", answer = 1 }"#,
            "`answer` needs a `behaves`",
        ),
        (
            r#"{ effect = "send", hold = false, times = 1 }"#,
            "just one of",
        ),
        (r#"{ instance.state = "plaecd" }"#, "did you mean `placed`?"),
        (
            r#"{ instance = { state = "new", revison = 1 } }"#,
            "did you mean `revision`?",
        ),
        (
            r#"{ decide = "effect:send:faild" }"#,
            "did you mean `effect:send:failed`?",
        ),
        (
            r#"{ decide = "place", seed = "12" }"#,
            "64 hexadecimal digits",
        ),
        (
            r#"{ expect.received.send.within = { zone = "Mars", from = "09:00", to = "17:00" } }"#,
            "`Mars`",
        ),
        (r#"{ act = "assign" }"#, "`owner` is missing"),
        (
            r#"{ act = "approve", applied = true }"#,
            "unknown member `applied`",
        ),
        (r#"{ expect.state = "dnoe" }"#, "did you mean `done`?"),
        ("{ expect.applied.sned = 0 }", "did you mean `send`?"),
        ("{ expect.effects = {} }", "expects nothing"),
        (r#""place""#, "must be a table"),
        ("{}", "does nothing"),
    ] {
        let (line, detail) = mistake(
            &wasm,
            format!("[[scenario]]\nname = \"x\"\nsteps = [\n\n  {step},\n]\n"),
        )
        .await;
        assert_eq!(line, 5, "{step}: {detail}");
        assert_mentions(detail, &[words]);
    }
}

#[tokio::test]
async fn file_that_would_test_nothing_or_is_too_much_is_refused() {
    let wasm = shop().wasm();
    for (text, line, words) in [
        (String::new(), 1, "it has no `[[scenario]]`"),
        ("\n[scenario]\nname = \"x\"".into(), 2, "two brackets"),
        (
            "\n[[scenarios]]\nname = \"x\"".into(),
            2,
            "did you mean `scenario`?",
        ),
        (
            "\n[[scenario]]\nname = \"x\"\nsteps = []".into(),
            2,
            "no steps",
        ),
        (
            "\nallow = [\"trap\"]".into(),
            2,
            "not a finding that can be allowed",
        ),
        (format!("setup = {}", "[".repeat(100_000)), 1, "recurs"),
        ("#".repeat(17 << 20), 1, "the limit is 16777216"),
    ] {
        let found = mistake(&wasm, text).await;
        assert_eq!(found.0, line, "{found:?}");
        assert_mentions(found.1, &[words]);
    }
}

#[tokio::test]
async fn file_that_is_no_component_says_what_it_is() {
    let module = wat::parse_str("(module)").unwrap();
    let whole = shop().wasm();
    for (wasm, words) in [
        (&[][..], "not WebAssembly"),
        (&module, "core module"),
        (&whole[..999], "truncated"),
    ] {
        assert_mentions(
            &failure(&check(wasm).run().await.unwrap(), "component:").detail,
            &[words],
        );
    }
}
