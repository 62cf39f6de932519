//! The key of the hashes that outlive an erasure.

use super::*;
use crate::released::fixture::restore;

async fn assert_recognised(acme: &Tenant) {
    let again = acme.workflow("flow").instance(ANN);
    let again = again.send_as("signed-up", "go", json!({})).await;
    assert_has(&again.ok(), json!({"outcome": "erased", "duplicate": true}));
}

#[tokio::test]
async fn ids_and_pseudonyms_survive_a_rotation_a_backup_and_a_copy() {
    let first = Setup::on(Database::sqlite()).env(KEY, &vault_key(1));
    let mut host = first.start().await;
    let acme = host.tenant("acme").await;
    let instance = acme.deploy("flow", &personal()).await.instance(ANN);
    instance.send_as("signed-up", "go", json!({})).await.ok();
    instance.delete("").await.expect(204);
    assert_gone(&host, ANN).await;
    let anns = pseudonym(&acme, json!({"subject": ANN})).await;
    rotate(&mut host).await;
    assert_recognised(&acme).await;
    host.stop().await;

    let restored = Database::sqlite();
    let file = restored.dir().join("stateward.db");
    stateward::backup(host.database().dir(), file)
        .await
        .unwrap();
    let mut databases = vec![restored];
    let postgres = Postgres::start().await;
    if let Some(server) = &postgres {
        let url = server.url();
        stateward::copy_to_postgres(host.database().dir(), &url)
            .await
            .unwrap();
        databases.push(Database::at(&url));
    }
    for database in databases {
        let host = Setup::on(database).env(KEY, &vault_key(2)).start().await;
        let acme = host.tenant("acme").await;
        assert_recognised(&acme).await;
        assert_eq!(pseudonym(&acme, json!({"subject": ANN})).await, anns);
    }
}

/// The same database sees the same delivery three times, the last under another vault key.
#[tokio::test]
async fn database_alone_gives_no_pseudonym_effect_id_account_or_digest() {
    let mut host = Setup::on(Database::sqlite()).start().await;
    let acme = host.tenant("acme").await;
    let order = acme.deploy("flow", &personal()).await.instance(ANN);
    let limits = json!({"limits": [{"max": 1, "per": "1d", "by": "{key}"}]});
    let _mail = acme.connector("mail", limits).await;
    let forget = "DELETE FROM settings WHERE name IN ('vault_key_check', 'lasting_key');
        DELETE FROM receipts; DELETE FROM deliveries; DELETE FROM limit_accounts";

    let mut hashes = Vec::new();
    for key in [1, 1, 2] {
        host.stop().await;
        host.database().execute(forget).await;
        host.setup = host.setup.clone().env(KEY, &vault_key(key));
        host.restart().await;
        add_hook(&acme).await;
        let note = json!({"id": "e", "order": ANN});
        deliver(&host, json!({"effects": [{"kind": "send"}], "note": note})).await;
        let sent = json!([{"status": "succeeded"}]);
        order.until_items("effects", sent).await;
        let select = "SELECT (SELECT substr(id, 1, 13) FROM effects),
            (SELECT max(account) FROM limit_accounts), (SELECT hex(digest) FROM deliveries)";
        let sqlite = host.database().open_sqlite();
        let stored = sqlite.query_row(select, [], |row| row.try_into());
        let (effect, account, digest): (String, String, String) = stored.unwrap();
        let anns = pseudonym(&acme, json!({"subject": ANN})).await;
        hashes.push([effect, account, digest, anns.to_string()]);
        order.delete("").await.expect(204);
    }
    assert_eq!(hashes[0], hashes[1]);
    for (one, other) in hashes[0].iter().zip(&hashes[2]) {
        assert_ne!(one, other);
    }
}

#[tokio::test]
async fn what_release_0_1_erased_is_still_recognised_and_gets_keyed_hashes() {
    let (database, _) = restore("0.1").await;
    // As that release erased the invoice `paid`. Its effects would go to other tests' ports.
    let paid = "instance IN (SELECT instance FROM instances WHERE key = 'paid')";
    let tables = ["journal", "effects", "tasks", "precedents", "instances"];
    let deletions = tables.map(|table| format!("DELETE FROM {table} WHERE {paid};"));
    let erasure = format!(
        "UPDATE receipts SET content = NULL, answer = NULL, expires_at = 4102444800000 WHERE {paid};
         {} DELETE FROM agenda",
        deletions.concat()
    );
    let overwrite = database.url().map_or("PRAGMA secure_delete = ON;", |_| "");
    database.execute(&format!("{overwrite} {erasure}")).await;
    let tombstones = database.count("receipts WHERE answer IS NULL").await;
    let plain = &hash(&["invoice", "paid"])[..16];
    assert!(stores(&database, plain).await && database.holds("whose hash is").await);
    let assert_recognised = async |client: &Client| {
        let event = "/v1/tenants/acme/workflows/invoice/instances/paid/events/send";
        assert_eq!(client.get(event).await.ok()["outcome"], "erased");
    };
    let idle = database.builder().workers(false).start().await.unwrap();
    assert_recognised(&Client::serving(idle.http().router()).await).await;
    idle.shutdown().await;

    let host = Setup::on(database).start().await;
    let acme = host.tenant("acme").await;
    erase(&acme, ANN).await;
    let database = host.database();
    assert!(!stores(database, plain).await);
    assert!(!database.holds("whose hash is").await);
    assert_eq!(
        database.count("receipts WHERE answer IS NULL").await,
        tombstones
    );
    assert_recognised(&host).await;
    let contact = acme.items("contacts").await[0]["key"].take();
    let contact = pseudonym(&acme, json!({"contact": contact})).await;
    let audit = acme.items("audit?resource=contacts").await;
    assert_mentions(&audit[0]["detail"], &[text(&contact)]);
}
