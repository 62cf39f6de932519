//! One history: a storm of events, people, outages, upgrades and faults, and then a calm in which
//! all must settle.

use std::{sync::Arc, time::Duration};

use stateward_base::ErrorKind;
use stateward_rules::{Span, Time};
use tokio::{task::JoinSet, time::sleep};

use crate::{
    actors::{
        admin, directory, family, operator, people, schedules,
        senders::{self, Outgoing},
        waiters,
    },
    chaos::{Chaos, Report},
    cluster::Cluster,
    database::Database,
    oracle::Model,
    workflow::{CONNECTORS, KEYS},
    world::World,
};

const STORM_TICKS: u64 = 160;
/// More events than a new one waits behind, before it is told "queued".
const BURST: u64 = 11;
const CALM_TICK: Duration = Duration::from_millis(500);
const MOST_CALM_TICKS: u64 = 4_000;
/// With no faults, work is taken up this soon after it is due: a lease runs out, and the agenda is
/// scanned.
const LONGEST_DELAY: Span = Span::seconds(45);
/// Nothing but an expiry is ever due this far ahead.
const HORIZON: Span = Span::days(365);

struct History {
    world: Arc<World>,
    cluster: Arc<Cluster>,
    requests: JoinSet<()>,
    /// The events that a sender may repeat.
    sent: Vec<Outgoing>,
    events_made: usize,
}

pub async fn run(seed: u64, is_verbose: bool) -> Report {
    let chaos = Chaos::new(seed, is_verbose);
    chaos.trace(format_args!("{:?}", chaos.parameters));
    let world = Arc::new(World {
        chaos,
        ledgers: Default::default(),
        model: Default::default(),
    });
    for source in 0..2 {
        world
            .ledgers
            .lock()
            .shop
            .write(source, 1, world.chaos.now());
    }
    let cluster = Cluster::start(world.clone());
    admin::set_up(&cluster).await.unwrap();
    directory::set_up(&cluster).await.unwrap();

    let mut history = History {
        world,
        cluster,
        requests: JoinSet::new(),
        sent: Vec::new(),
        events_made: 0,
    };
    history.storm().await;
    history.calm().await;
    history.world.chaos.report()
}

impl History {
    async fn storm(&mut self) {
        let world = self.world.clone();
        world.chaos.set_calm(false);
        if !world.chaos.parameters.has_restore {
            return self.ticks(STORM_TICKS).await;
        }
        self.ticks(world.chaos.below(STORM_TICKS / 2)).await;
        self.cluster
            .database()
            .back_up(&self.cluster.path("backup.db"));
        let model = world.model.lock().clone();
        self.ticks(world.chaos.below(STORM_TICKS / 2)).await;
        self.restore(model).await;
        self.ticks(STORM_TICKS / 4).await;
    }

    async fn ticks(&mut self, count: u64) {
        for _ in 0..count {
            let longest = self.world.chaos.pick(&[10, 60, 300, 1_200]);
            sleep(self.world.chaos.millis_below(longest)).await;
            self.tick();
            self.start_waiter();
        }
    }

    fn tick(&mut self) {
        let world = self.world.clone();
        let chaos = &world.chaos;
        let cluster = self.cluster.clone();
        let key = chaos.pick(&KEYS[..chaos.parameters.instances]);
        if chaos.chance(4) {
            self.start(schedules::act(cluster.clone()));
        }
        if chaos.chance(3) {
            self.start(family::visit(cluster.clone()));
        }
        if chaos.chance(4) {
            self.start(directory::change(cluster.clone()));
        }
        if let Some(task) = people::newest_approval(&world).filter(|_| chaos.chance(25)) {
            self.start(people::attend(cluster.clone(), task));
        }
        if chaos.chance(15) {
            self.start(operator::send_again(cluster.clone(), key));
        }
        if chaos.parameters.has_operator && chaos.chance(12) {
            self.start(operator::act(cluster.clone(), key));
        }
        match chaos.below(200) {
            0..70 => self.send_event(key),
            70..73 => (0..BURST).for_each(|_| self.send_event(key)),
            73..83 if !self.sent.is_empty() => {
                let again = self.sent[chaos.below(self.sent.len() as u64) as usize].clone();
                self.start(senders::send(cluster, again));
            }
            83..123 => {
                if let Some(task) = people::pick_task(&world) {
                    self.start(people::attend(cluster, task));
                }
            }
            123..129 => {
                // Sometimes this changes only a field that nobody reads.
                world.ledgers.lock().shop.write(
                    chaos.below(2) as usize,
                    chaos.below(3),
                    chaos.now(),
                );
            }
            129..139 => world.ledgers.lock().shop.is_down = chaos.fault("fault:source_outage", 2),
            139..145 => {
                world.ledgers.lock().provider.is_down = chaos.fault("fault:provider_outage", 2)
            }
            145..151 => {
                let last = world
                    .ledgers
                    .lock()
                    .provider
                    .applied
                    .last()
                    .map(|line| line.effect.clone());
                if let Some(effect) = last {
                    self.start(senders::deliver_receipt(cluster, effect));
                }
            }
            151..157 => {
                let name = chaos.pick(&chaos.parameters.kinds).connector;
                if CONNECTORS.contains(&name) {
                    self.start(admin::change_connector(cluster, name));
                }
            }
            157..163 => self.start(people::erase_contact(cluster)),
            163..167 => self.start(directory::replace_tokens(cluster)),
            167..169 => self.start(admin::upgrade(cluster)),
            169 => self.start(async move { cluster.restart_one().await }),
            170.. if chaos.parameters.manual_clock => {
                let span = Span::seconds(chaos.pick(&[1, 1, 1, 2, 2, 3, 5, 10, 4_000, 25_000]));
                self.start(admin::move_clock(cluster, move |now| now + span));
            }
            _ => {}
        }
    }

    fn start_waiter(&mut self) {
        let chaos = &self.world.chaos;
        let cluster = self.cluster.clone();
        let key = chaos.pick(&KEYS[..chaos.parameters.instances]);
        let recent = self.sent.iter().rev().filter(|sent| !sent.is_webhook);
        let recent = recent.take(1 + chaos.below(3) as usize).last().cloned();
        match (chaos.below(100), recent) {
            (0..5, Some(recent)) => self.start(waiters::send_and_wait(cluster, recent)),
            (5..8, _) => self.start(waiters::wait(cluster, key)),
            (8, _) => self.start(waiters::follow(cluster, key)),
            _ => {}
        }
    }

    fn start(&mut self, request: impl Future<Output = ()> + Send + 'static) {
        self.requests.spawn(request);
    }

    fn send_event(&mut self, key: &'static str) {
        let outgoing = Outgoing::new(&self.world, key, self.events_made);
        self.events_made += 1;
        self.sent.push(outgoing.clone());
        self.start(senders::send(self.cluster.clone(), outgoing));
    }

    async fn finish_requests(&mut self) {
        let finished = async { while self.requests.join_next().await.is_some() {} };
        let waited = tokio::time::timeout(Duration::from_secs(3_600), finished).await;
        assert!(waited.is_ok(), "never settles: a request gets no answer");
    }

    /// Does as the manual says: starts on the backup, has the senders repeat their events, and
    /// releases sending.
    async fn restore(&mut self, backed_up: Model) {
        self.world.chaos.count("fault:restore");
        self.requests.abort_all();
        self.world.ledgers.lock().traffic.clear();
        self.world.ledgers.lock().restores += 1;
        self.cluster
            .replace_database(Database::open(&self.cluster.path("backup.db")));
        *self.world.model.lock() = Model {
            is_restored: true,
            is_held: true,
            ..backed_up
        };
        for outgoing in std::mem::take(&mut self.sent) {
            self.start(senders::send(self.cluster.clone(), outgoing));
            sleep(self.world.chaos.millis_below(100)).await;
        }
        self.finish_requests().await;
        self.world.model.lock().is_held = false;
        loop {
            match self
                .cluster
                .request(|engine| async move { engine.restores.release_sending().await })
                .await
            {
                Err(error) if error.kind() != ErrorKind::Conflict => sleep(CALM_TICK).await,
                _ => return,
            }
        }
    }

    async fn calm(&mut self) {
        let world = self.world.clone();
        world.chaos.set_calm(true);
        world.ledgers.lock().shop.is_down = false;
        world.ledgers.lock().provider.is_down = false;
        self.finish_requests().await;
        while operator::resume_all(&self.cluster).await.is_err() {
            sleep(CALM_TICK).await;
        }
        schedules::wind_up(&self.cluster).await;
        while admin::put_back_connectors(&self.cluster).await.is_err() {
            sleep(CALM_TICK).await;
        }
        while directory::bring_back_all(&self.cluster).await.is_err() {
            sleep(CALM_TICK).await;
        }

        let mut last_progress = (0, world.chaos.now());
        for _ in 0..MOST_CALM_TICKS {
            sleep(CALM_TICK).await;
            let commits = world.model.lock().commits;
            if commits != last_progress.0 {
                last_progress = (commits, world.chaos.now());
            }
            if self.await_agenda(last_progress.1).await {
                continue;
            }
            world.judge(|judge| judge.idle());
            match people::pick_task(&world) {
                Some(task) => people::attend(self.cluster.clone(), task).await,
                None => {
                    let waiting = self.cluster.database().has_waiting_link();
                    assert!(!waiting, "stuck: a parent or a child waits for ever");
                    return world.judge(|judge| judge.end());
                }
            }
        }
        panic!("never settles: work is still due after {MOST_CALM_TICKS} quiet ticks");
    }

    /// Moves a manual clock on to the next item of the agenda. False if there is none.
    async fn await_agenda(&self, last_progress: Time) -> bool {
        let chaos = &self.world.chaos;
        let database = self.cluster.database();
        let [mut by_workflow_time, by_real_time] = database.next_due();
        // An effect that waits for a person, or an event that is held for a run, may be on the
        // agenda for a distant expiry.
        let is_near = |due: &Time| due.since(chaos.now()) < HORIZON;
        by_workflow_time = by_workflow_time.filter(is_near);
        if let Some(due) = by_workflow_time.filter(|_| chaos.parameters.manual_clock) {
            admin::move_clock(self.cluster.clone(), move |now| now.max(due)).await;
            by_workflow_time = Some(last_progress);
        }
        let first = by_workflow_time.into_iter().chain(by_real_time).min();
        let Some(due) = first.filter(is_near) else {
            return database.has_background_work();
        };
        assert!(
            chaos.now() <= due.max(last_progress) + LONGEST_DELAY,
            "stuck: work that is due is not taken up"
        );
        true
    }
}
