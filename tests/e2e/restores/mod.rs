//! A database that has lost history pays nobody twice.

mod children;
mod cluster;
mod groups;
mod limits;
mod noticing;
mod notifications;
mod releasing;
mod runs;
mod schedules;
mod twins;

use crate::harness::*;

/// A copy of a stopped host's database, as its own tools would make one, with the host's vault key.
async fn copy_of(host: &Host) -> Setup {
    let original = host.database();
    let copy = Database::fresh().await;
    for file in original.dir().read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), copy.dir().join(file.file_name())).unwrap();
    }
    if let Some(mut postgres) = original.connect_postgres().await {
        let name = |database: &Database| {
            url::Url::parse(database.url().unwrap()).unwrap().path()[1..].to_owned()
        };
        let from = name(original);
        let to = name(&copy);
        for statement in [
            format!("DROP DATABASE {to}"),
            format!("CREATE DATABASE {to} TEMPLATE {from}"),
        ] {
            sqlx::raw_sql(sqlx::AssertSqlSafe(statement))
                .execute(&mut postgres)
                .await
                .unwrap();
        }
    }
    Setup::on(copy)
}

/// Copies the database of a host, which then runs on.
async fn back_up(host: &mut Host) -> Setup {
    host.stop().await;
    let backup = copy_of(host).await;
    host.restart().await;
    backup
}

async fn is_held(host: &Host) -> bool {
    host.get("/v1/sending").await.ok()["held"] == true
}

async fn release(host: &Host) {
    assert_has(
        &host.post("/v1/sending/release", json!({})).await.ok(),
        json!({"held": false}),
    );
}

fn send(options: Value) -> Value {
    json!({"effects": [{"kind": "send", "options": options}]})
}

fn with_lookup() -> Value {
    json!({"lookup": {"settle": "100ms"}})
}

/// A host and its provider, before or after the restore.
struct Shop {
    host: Host,
    order: Instance,
    mail: Endpoint,
}

impl Shop {
    async fn open(puppet: Puppet, connector: Value) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        Self {
            mail: acme.connector("mail", connector).await,
            order: flow.instance("4821"),
            host,
        }
    }

    /// Loses this host, and starts one on the backup.
    async fn restore(mut self, backup: Setup) -> Self {
        self.host.kill().await;
        let host = backup.start().await;
        Self {
            order: host.tenant("acme").await.workflow("flow").instance("4821"),
            host,
            mail: self.mail,
        }
    }

    async fn until_all(&self, count: usize, status: &str) -> Value {
        self.order
            .until_items("effects", json!(vec![json!({"status": status}); count]))
            .await
    }
}
