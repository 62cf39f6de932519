//! The tenant's people, who join and leave their group, are removed and come back, and their tokens.

use std::sync::Arc;

use stateward_base::Result;
use stateward_engine::{
    access::{Caller, Role, TokenRecord, hash_token},
    operations::people::{self, GivenPerson},
};
use stateward_rules::Time;
use stateward_store::{Edit, Kind, encode};

use super::admin::configure;
use crate::{
    cluster::Cluster,
    workflow::{APPROVERS, FINANCE, OUTSIDER, TENANT},
    world::World,
};

pub async fn set_up(cluster: &Cluster) -> Result<()> {
    configure(cluster, || new_tokens(OUTSIDER, 0).into()).await?;
    bring_back_all(cluster).await
}

pub async fn bring_back_all(cluster: &Cluster) -> Result<()> {
    for subject in APPROVERS {
        bring_back(cluster, subject).await?;
    }
    Ok(())
}

/// Somebody is removed or leaves the group, and often returns so soon that their approval would
/// still run.
pub async fn change(cluster: Arc<Cluster>) {
    let chaos = &cluster.world.chaos;
    let subject = chaos.pick(&APPROVERS);
    if chaos.chance(50) {
        put(&cluster, subject, &[]).await.ok();
    } else {
        let removal = cluster.request(|engine| async move {
            let root = Caller::operator("root");
            let removed = people::remove(&engine, TENANT, &root, subject, |_| Ok(())).await;
            removed.map(drop)
        });
        removal.await.ok();
    }
    tokio::time::sleep(chaos.millis_below(chaos.pick(&[500, 10_000]))).await;
    bring_back(&cluster, subject).await.ok();
}

async fn bring_back(cluster: &Cluster, subject: &'static str) -> Result<()> {
    put(cluster, subject, &[FINANCE]).await?;
    if !token_ids(&cluster.world, subject).is_empty() {
        return Ok(());
    }
    let number = cluster.world.chaos.dice().bits();
    configure(cluster, move || new_tokens(subject, number).into()).await
}

async fn put(cluster: &Cluster, subject: &'static str, groups: &[&str]) -> Result<()> {
    let mut given = GivenPerson::default();
    given.groups = groups.iter().map(ToString::to_string).collect();
    let request = cluster.request(|engine| async move {
        let root = Caller::operator("root");
        let stored = people::put(&engine, TENANT, &root, subject, &given, |_| Ok(())).await;
        stored.map(drop)
    });
    request.await
}

/// Revokes the approvers' tokens, and gives them new ones.
pub async fn replace_tokens(cluster: Arc<Cluster>) {
    let old = APPROVERS.map(|subject| token_ids(&cluster.world, subject));
    let number = cluster.world.chaos.dice().bits();
    let edits = move || {
        let revoked = old.concat().into_iter();
        let revoked = revoked.map(|id| Edit::Delete(Kind::Token, id));
        let new = APPROVERS.map(|subject| new_tokens(subject, number));
        revoked.chain(new.into_iter().flatten()).collect()
    };
    configure(&cluster, edits).await.ok();
}

/// Two, with which they are still one person.
fn new_tokens(subject: &str, number: u64) -> [Edit; 2] {
    ["desk", "phone"].map(|device| {
        let id = format!("{subject}-{device}-{number}");
        let record = TokenRecord {
            hash: hash_token(&token_text(&id)),
            subject: subject.into(),
            roles: [Role::Operate].into(),
            created_at: Time::default(),
            expires_at: None,
        };
        Edit::Put(Kind::Token, id, encode(&record))
    })
}

fn token_ids(world: &World, subject: &str) -> Vec<String> {
    let model = world.model.lock();
    let paths = model.resources.keys();
    let ids = paths.filter_map(|path| path.strip_prefix("token/"));
    let own = ids.filter(|id| id.starts_with(subject));
    own.map(str::to_owned).collect()
}

/// The id of one of their tokens.
pub fn pick_token(world: &World, subject: &str) -> Option<String> {
    let ids = token_ids(world, subject);
    (!ids.is_empty()).then(|| ids[world.chaos.dice().index(ids.len())].clone())
}

pub fn token_text(id: &str) -> String {
    // Every token of the tenant begins like this.
    format!("sw.YWNtZQ.{id}.secret")
}
