//! `GET W/instances?where.NAME=VALUE`.

use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::*;

#[tokio::test]
async fn values_are_found_however_they_are_spelt() {
    let (_host, _, flow) = deployed(&indexing().wasm()).await;
    let long = "x".repeat(5000);
    let stored = [
        r#"{"customer": {"email": "Ann@Example.com "}, "total": 10}"#.to_owned(),
        r#"{"total": 10.0, "due": "2027-03-01T10:00:00+01:00"}"#.to_owned(),
        r#"{"total": "10", "tags": ["gift", ["a\u0000b"], null, {}, true]}"#.to_owned(),
        r#"{"total": 9007199254740993, "items": [{"sku": "A"}, {"sku": "b"}]}"#.to_owned(),
        format!(r#"{{"total": 9007199254740992, "tags": "{long}"}}"#),
    ];
    for (key, data) in stored.iter().enumerate() {
        let instance = flow.instance(&key.to_string());
        instance.apply("go", json!({"raw_data": data})).await;
    }
    for (query, expected) in [
        ("where.email=ann@example.com", &["0"][..]),
        ("where.email=ann@example.co", &[]),
        ("where.total=10.00", &["0", "1", "2"]),
        ("where.total=9007199254740993", &["3"]),
        ("where.total.gt=9007199254740992", &["3"]),
        ("where.total.gte=1e3", &["4", "3"]),
        ("where.due=2027-03-01T09:00:00Z", &["1"]),
        ("where.due.gte=2027-03-01&where.due.lt=2027-03-02", &["1"]),
        ("where.due.gt=2027-03-01T11:00:00%2B02:00", &[]),
        ("where.due.gte=0", &[]),
        ("where.tag=gift&where.total=10", &["2"]),
        ("where.tag=a%00b", &["2"]),
        ("where.tag=true", &["2"]),
        ("where.sku=b", &["3"]),
        ("where.sku=a", &[]),
        (&format!("where.tag={long}"), &["4"]),
        (&format!("where.tag={long}y"), &[]),
    ] {
        assert_eq!(keys(&flow, query).await, expected, "{query:.80}");
    }
    let listed = flow.items("instances?where.sku=A").await;
    let shown = json!({"sku": ["A", "b"], "total": ["9007199254740993"]});
    assert_eq!(listed[0]["indexed"], shown);
}

#[tokio::test]
async fn plus_that_is_not_escaped_still_finds_its_address() {
    let (_host, acme, flow) = deployed(&indexing().wasm()).await;
    for key in ["1", "2"] {
        store(&flow, key, order("ann+shop@example.com", 10)).await;
    }
    let tags = json!({"tags": ["+15550100000", "call bob@example.com"]});
    store(&flow, "3", tags).await;
    for (query, expected) in [
        ("where.email=ann+shop@example.com&limit=1", &["1", "2"][..]),
        ("where.email=ann%20shop@example.com", &[]),
        ("where.tag=+15550100000", &["3"]),
        ("where.tag=call+bob@example.com", &["3"]),
        ("where.total.gt=+10", &[]),
    ] {
        assert_eq!(keys(&flow, query).await, expected, "{query}");
    }
    let found = acme.get("search?q=ann+shop@example.com").await.ok();
    assert_eq!(column(&found["items"], "/key"), ["1", "2"]);
}

#[tokio::test]
async fn order_example_is_found_by_its_buyer_and_its_price() {
    let (_host, _, flow) = deployed(guest("order")).await;
    let placed = json!({"item": "lamp", "cents": 4900, "email": "ann@example.com"});
    flow.instance("o-1").apply("place", placed).await;
    let query = "where.email=ann@example.com&where.cents.gte=1000";
    assert_eq!(keys(&flow, query).await, ["o-1"]);
}

struct Model {
    key: String,
    state: &'static str,
    totals: Vec<u64>,
    tag: u64,
}

#[tokio::test]
async fn every_combination_agrees_with_a_model_over_small_pages() {
    let (_host, _, flow) = deployed(&indexing().wasm()).await;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut below = |bound: u64| random.next_u64() % bound;
    let states = ["a", "b", "done"];
    let mut models = Vec::new();
    for number in 0..40 {
        let model = Model {
            key: format!("k{number:02}"),
            state: states[below(3) as usize],
            totals: Vec::from_iter((0..below(4)).map(|_| below(12))),
            tag: below(3),
        };
        let data = json!({"total": model.totals, "tags": model.tag});
        let script = json!({"state": model.state, "data": data});
        flow.instance(&model.key).apply("go", script).await;
        models.push(model);
    }
    for _ in 0..80 {
        let mut query = format!("limit={}", 1 + below(6));
        let mut expected = Vec::from_iter(&models);
        let lowest = below(12);
        let range = lowest..lowest + below(8);
        let tag = below(3);
        let state = states[below(3) as usize];
        let prefix = format!("k{}", below(4));
        let in_range = |model: &Model| {
            let totals = model.totals.iter().copied();
            totals.filter(|total| range.contains(total)).min()
        };
        let bounds = format!("where.total.gte={lowest}&where.total.lt={}", range.end);
        type Admits<'a> = &'a dyn Fn(&Model) -> bool;
        let filters: [(String, Admits<'_>); 6] = [
            (bounds, &|it| in_range(it).is_some()),
            (format!("where.total={lowest}"), &|it| {
                it.totals.contains(&lowest)
            }),
            (format!("where.tag={tag}"), &|it| it.tag == tag),
            (format!("state={state}"), &|it| it.state == state),
            ("status=active".into(), &|it| it.state != "done"),
            (format!("prefix={prefix}"), &|it| {
                it.key.starts_with(&prefix)
            }),
        ];
        for (filter, holds) in filters.iter().filter(|_| below(5) < 2) {
            query += &format!("&{filter}");
            expected.retain(|model| holds(model));
        }
        if query.contains(".gte") {
            expected.sort_by_key(|model| in_range(model));
        }
        let expected = Vec::from_iter(expected.iter().map(|model| &*model.key));
        assert_eq!(keys(&flow, &query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn condition_that_cannot_be_meant_is_refused() {
    let (_host, acme, flow) = deployed(&indexing().wasm()).await;
    for (query, hint) in [
        ("where.emial=a", "did you mean `email`?"),
        ("where.total.ge=1", "did you mean `total.gte`?"),
        ("where.total%3C=1", "did you mean `total.lte`?"),
        ("where.total.min=1", "for a range, write `total.gt`"),
        ("where.email=", "needs a value"),
        ("where.email.gte=ann", "a number, or a time"),
        ("where.due.gte=2027-03-01T09:00:00+01:00", "`%2B`"),
        ("where.total.gt=1&where.total.lt=2027-03-01", "two of one"),
        ("where.total.gt=1&cursor=61", "`cursor`"),
    ] {
        let answer = flow.get(&format!("instances?{query}")).await;
        assert_mentions(&answer.problem(422, "invalid")["detail"], &[hint]);
    }
    let twice = flow.get("instances?where.tag=a&where.tag=b").await;
    twice.problem(400, "malformed");
    let plain = acme.deploy("plain", &Puppet::standard().wasm()).await;
    let unindexed = plain.get("instances?where.email=a").await;
    assert_mentions(&unindexed.expect(422)["detail"], &["`indexed`"]);
}

#[tokio::test]
async fn workflows_and_tenants_have_indexes_of_their_own() {
    let (host, acme, flow) = deployed(&indexing().wasm()).await;
    let sibling = acme.deploy("sibling", &indexing().wasm()).await;
    let other = host.tenant("other").await;
    let foreign = other.deploy("flow", &indexing().wasm()).await;
    let all = [(&flow, "1"), (&sibling, "2"), (&foreign, "3")];
    for (workflow, key) in all {
        store(workflow, key, order("ann@example.com", 10)).await;
    }
    for (workflow, key) in all {
        assert_eq!(keys(workflow, "where.email=ann@example.com").await, [key]);
        assert_eq!(keys(workflow, "where.total.gte=0").await, [key]);
    }
}
