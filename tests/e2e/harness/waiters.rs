//! Requests that wait: a crowd of them on plain sockets, and one client of a stream.

use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Client, Host, Method, eventually, patiently};

/// Few enough for the listener's backlog.
const CONNECTING: usize = 100;

impl Host {
    /// The gauge of its waits and streams.
    pub async fn waiters(&self) -> usize {
        let metrics = self.get("/metrics").await.text;
        let mut lines = metrics.lines();
        let gauge = lines.find_map(|line| line.strip_prefix("stateward_waiters "));
        gauge.expect("the gauge of waiters").parse().unwrap()
    }

    pub async fn until_waiters(&self, count: usize) {
        let what = format!("the host has {count} waiters");
        eventually(&what, async || self.waiters().await == count).await;
    }
}

pub struct Crowd(Vec<TcpStream>);

impl Crowd {
    /// Gets each path as `client`, and returns once `host` counts them all as waiters.
    pub async fn ask(host: &Host, client: &Client, paths: impl Iterator<Item = String>) -> Self {
        allow_many_files();
        let before = host.waiters().await;
        let mut sockets = Vec::new();
        for path in paths {
            let request = format!(
                "GET {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nConnection: \
                 close\r\n\r\n",
                client.resolve(&path),
                client.token()
            );
            let mut socket = TcpStream::connect(host.address()).await.unwrap();
            socket.write_all(request.as_bytes()).await.unwrap();
            sockets.push(socket);
            if sockets.len() % CONNECTING == 0 {
                host.until_waiters(before + sockets.len()).await;
            }
        }
        host.until_waiters(before + sockets.len()).await;
        Self(sockets)
    }

    /// The body of each answer, in the order of the paths.
    pub async fn answers(self) -> Vec<Value> {
        let mut answers = Vec::new();
        for mut socket in self.0 {
            let mut answer = String::new();
            let read = socket.read_to_string(&mut answer);
            patiently("a waiter is answered", read).await.unwrap();
            let (_, body) = answer.split_once("\r\n\r\n").expect("an answer");
            answers.push(serde_json::from_str(body).unwrap());
        }
        answers
    }
}

fn allow_many_files() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both are plain system calls, on a value that outlives them.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
    }
}

/// Reads server-sent events as the HTML standard says.
pub struct EventSource {
    pub response: reqwest::Response,
    unread: Vec<u8>,
    pub last_id: String,
    pub comments: usize,
}

impl EventSource {
    pub async fn open(instance: &Client, last_id: Option<&str>) -> Self {
        let request = instance.request(Method::GET, "stream");
        let with_id = |request: reqwest::RequestBuilder, id| request.header("last-event-id", id);
        let response = last_id.into_iter().fold(request, with_id).send().await;
        Self {
            response: response.unwrap().error_for_status().unwrap(),
            unread: Vec::new(),
            last_id: last_id.unwrap_or_default().to_owned(),
            comments: 0,
        }
    }

    /// `None` at the end of the stream.
    pub async fn line(&mut self) -> Option<String> {
        let mut searched = 0;
        loop {
            let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
            if let Some(end) = self.unread[searched..].iter().position(is_break) {
                let mut line = Vec::from_iter(self.unread.drain(..=searched + end));
                line.pop();
                self.comments += usize::from(line.starts_with(b":"));
                return Some(String::from_utf8(line).unwrap());
            }
            searched = self.unread.len();
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
    }

    /// The next event's name and data. `None` at the end of the stream.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        let mut name = String::new();
        let mut data = String::new();
        loop {
            let line = self.line().await?;
            match line.split_once(": ") {
                Some(("event", value)) => value.clone_into(&mut name),
                Some(("id", value)) => value.clone_into(&mut self.last_id),
                Some(("data", value)) => data += &format!("{value}\n"),
                None if line.is_empty() && !data.is_empty() => {
                    return Some((name, serde_json::from_str(&data).unwrap()));
                }
                _ => {}
            }
        }
    }

    /// Asserts that the next event has this name, and returns its data.
    pub async fn expect(&mut self, name: &str) -> Value {
        let (actual, data) = self.next().await.expect("the stream has ended");
        assert_eq!(actual, name, "{data}");
        data
    }

    /// The data of the next event that has this name.
    pub async fn skip_to(&mut self, name: &str) -> Value {
        loop {
            let (actual, data) = self.next().await.expect("the stream has ended");
            if actual == name {
                return data;
            }
        }
    }
}
