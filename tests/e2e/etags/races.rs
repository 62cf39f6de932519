//! Writers who have all read the same tag. On PostgreSQL they go through two hosts.

use super::*;

#[tokio::test]
async fn of_writers_with_one_tag_exactly_one_succeeds() {
    let (host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let second = match host.database().url() {
        Some(_) => Some(host.setup.clone().start().await),
        None => None,
    };
    let there = second.as_ref().unwrap_or(&host).tenant("acme").await;
    let through = |writer: u64| [&acme, &there][writer as usize % 2];
    for (path, body) in RESOURCES {
        let creators = (0..6).map(|writer| create(through(writer), path, body(writer)));
        let created = tag(&only_success(join_all(creators).await));
        assert_eq!(tag_at(&there, path).await, created, "{path}");

        let editors = (6..12).map(|writer| put_if(through(writer), path, &created, body(writer)));
        let edited = tag(&only_success(join_all(editors).await));
        assert_eq!(tag_at(&acme, path).await, edited, "{path}");

        let (put, deleted) = tokio::join!(
            put_if(&acme, path, &edited, body(12)),
            delete_if(&there, path, &edited)
        );
        let is_left = only_success(vec![put, deleted]).status == 200;
        assert_eq!(acme.get(path).await.status, if is_left { 200 } else { 404 });
    }
}

#[track_caller]
fn only_success(mut answers: Vec<Answer>) -> Answer {
    answers.retain(|answer| answer.status != 412);
    assert!(answers.len() == 1 && answers[0].status < 300, "{answers:?}");
    answers.remove(0)
}
