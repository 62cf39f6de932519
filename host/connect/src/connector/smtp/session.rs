//! One conversation with a mail server. Until the final dot nothing has been sent; after it, only a
//! reply tells.

use std::{fmt, time::Duration};

use serde_json::json;
use stateward_rules::{
    Cause, Json, Outcome, Reason, Time,
    name::{clip, list},
};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    connection::{Broken, Connection},
    email::Email,
    login::Credentials,
    reply::Reply,
    server::{Security, Server},
};
use crate::{egress::Policy, scrub::Scrubber};

/// The outcome is known by then, and waits to be recorded.
const QUIT_TIMEOUT: Duration = Duration::from_millis(250);
/// Without its line break. A longer `AUTH` must wait for a challenge (RFC 4954).
const LONGEST_COMMAND: usize = 510;
/// RFC 4954: a login is required, is too weak, is wrong, or needs encryption.
const LOGIN_REFUSED: [u16; 4] = [530, 534, 535, 538];

/// How far a session had come.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Handshake,
    Greeting,
    StartTls,
    Auth,
    MailFrom,
    RcptTo,
    Data,
    Message,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Handshake => "the TLS handshake",
            Self::Greeting => "the greeting",
            Self::StartTls => "STARTTLS",
            Self::Auth => "AUTH",
            Self::MailFrom => "MAIL FROM",
            Self::RcptTo => "RCPT TO",
            Self::Data => "DATA",
            Self::Message => "the message",
        })
    }
}

pub struct Session<'a> {
    pub server: &'a Server,
    pub policy: &'a Policy,
    pub client_name: &'a str,
    pub credentials: Option<Credentials>,
    pub scrubber: &'a Scrubber,
}

impl Session<'_> {
    pub async fn deliver(&self, email: &Email, date: Time, time: Duration) -> Outcome {
        let deadline = Instant::now() + time;
        // Half the time is kept for the reply to the message, since running out then is not safe to
        // retry.
        let mut connection = match timeout(time / 2, self.open(email)).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(outcome)) => return outcome,
            Err(_) => return retry("timed out before the message was sent".into()),
        };
        if let Err(why) = before(deadline, connection.send_message(&email.dated(date))).await {
            return retry(format!("the message was not sent to its end: {why}"));
        }
        let lost = |why: String| Outcome::Unknown {
            detail: format!("no reply after the message's final dot: {why}"),
            after: None,
        };
        let outcome = match before(deadline, connection.command(".")).await {
            Ok(reply) if reply.is_success() => Outcome::Applied {
                detail: self.describe(&reply),
                response: Some(Json::of(&json!({"message_id": email.id}))),
                evidence: Vec::new(),
            },
            Ok(reply) if reply.is_intermediate() => return lost(self.describe(&reply)),
            Ok(reply) => self.refused(Stage::Message, &reply),
            Err(why) => return lost(why),
        };
        timeout(QUIT_TIMEOUT, connection.command("QUIT")).await.ok();
        outcome
    }

    /// Goes as far as the server's call for the message. One refused recipient stops it for all.
    async fn open(&self, email: &Email) -> Result<Connection, Outcome> {
        let (mut connection, extensions) = self.connect().await?;
        if let Some(credentials) = &self.credentials {
            self.log_in(&mut connection, &extensions, credentials)
                .await?;
        }
        let mut sender = format!("MAIL FROM:<{}>", email.sender);
        if email.needs_utf8() {
            if !extensions.offers("SMTPUTF8", None) {
                let detail =
                    "an address is not ASCII before its `@`, and the server lacks SMTPUTF8".into();
                return Err(Outcome::Failed {
                    detail,
                    response: None,
                });
            }
            sender += " SMTPUTF8 BODY=8BITMIME";
        }
        self.accepted(Stage::MailFrom, connection.command(&sender).await)?;
        for recipient in &email.recipients {
            let reply = connection.command(&format!("RCPT TO:<{recipient}>")).await;
            self.accepted(Stage::RcptTo, reply)?;
        }
        match connection.command("DATA").await {
            Ok(reply) if reply.is_intermediate() => Ok(connection),
            // The message's lines would be taken for commands.
            Ok(reply) if reply.is_success() => Err(retry(format!(
                "the server did not call for the message: {}",
                self.describe(&reply)
            ))),
            Ok(reply) => Err(self.refused(Stage::Data, &reply)),
            Err(why) => Err(broken(Stage::Data, &why)),
        }
    }

    /// Also returns the reply to `EHLO`.
    async fn connect(&self) -> Result<(Connection, Reply), Outcome> {
        let server = self.server;
        let hello = format!("EHLO {}", self.client_name);
        let stream = server.connect(self.policy).await.map_err(unconnected)?;
        let mut connection = Connection::new(stream);
        if server.security == Security::Tls {
            connection = self.encrypt(connection, Stage::Handshake).await?;
        }
        self.accepted(Stage::Greeting, connection.reply().await)?;
        let mut extensions = self.accepted(Stage::Greeting, connection.command(&hello).await)?;
        if server.security == Security::StartTls {
            if !extensions.offers("STARTTLS", None) {
                return Err(unconnected(
                    "the server does not offer STARTTLS, and `smtp://` sends nothing in clear"
                        .into(),
                ));
            }
            self.accepted(Stage::StartTls, connection.command("STARTTLS").await)?;
            connection = self.encrypt(connection, Stage::StartTls).await?;
            extensions = self.accepted(Stage::StartTls, connection.command(&hello).await)?;
        }
        Ok((connection, extensions))
    }

    async fn encrypt(&self, connection: Connection, stage: Stage) -> Result<Connection, Outcome> {
        let tls = self.server.tls().map_err(unconnected)?;
        let encrypted = connection.encrypted(tls).await;
        encrypted.map_err(|why| broken(stage, &why))
    }

    async fn log_in(
        &self,
        connection: &mut Connection,
        extensions: &Reply,
        Credentials(mechanisms): &Credentials,
    ) -> Result<(), Outcome> {
        let mut usable = mechanisms.iter();
        let Some(mechanism) = usable.find(|it| extensions.offers("AUTH", Some(it.name))) else {
            let names = list(mechanisms.iter().map(|it| format!("AUTH {}", it.name)));
            return Err(retry(format!(
                "the server offers no login that the connector can use: {names}"
            )));
        };
        let command = format!("AUTH {}", mechanism.name);
        let (command, responses) = match &mechanism.responses[..] {
            [only] if command.len() + 1 + only.len() <= LONGEST_COMMAND => {
                (format!("{command} {only}"), &[][..])
            }
            responses => (command, responses),
        };
        let mut reply = connection.command(&command).await;
        // XOAUTH2 reports a refusal as one more challenge, which an empty line acknowledges.
        for response in responses.iter().map(String::as_str).chain([""]) {
            if reply.as_ref().is_ok_and(Reply::is_intermediate) {
                reply = connection.command(response).await;
            }
        }
        self.accepted(Stage::Auth, reply).map(drop)
    }

    fn accepted(&self, stage: Stage, reply: Result<Reply, Broken>) -> Result<Reply, Outcome> {
        match reply {
            Ok(reply) if reply.is_success() => Ok(reply),
            Ok(reply) => Err(self.refused(stage, &reply)),
            Err(why) => Err(broken(stage, &why)),
        }
    }

    /// For a reply after which the server has certainly not taken the message.
    fn refused(&self, stage: Stage, reply: &Reply) -> Outcome {
        let detail = format!("SMTP {} at {stage}: {}", reply.code, self.quote(reply));
        let text = reply.text().to_ascii_lowercase();
        // No failure at these stages is the mail's own.
        if !reply.is_permanent_failure() || matches!(stage, Stage::Greeting | Stage::StartTls) {
            retry(detail)
        } else if stage == Stage::Auth || LOGIN_REFUSED.contains(&reply.code) {
            Outcome::Unauthorized { detail }
        } else if (stage == Stage::MailFrom && text.contains("5.7."))
            || (stage == Stage::RcptTo && refuses_to_relay(&text))
        {
            Outcome::Forbidden {
                detail,
                response: None,
            }
        } else {
            Outcome::Failed {
                detail,
                response: None,
            }
        }
    }

    fn describe(&self, reply: &Reply) -> String {
        match self.quote(reply) {
            nothing if nothing.is_empty() => format!("SMTP {}", reply.code),
            text => format!("SMTP {}: {text}", reply.code),
        }
    }

    fn quote(&self, reply: &Reply) -> String {
        clip(&self.scrubber.text(&reply.text()), 240)
    }
}

async fn before<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, Broken>>,
) -> Result<T, String> {
    let done = timeout_at(deadline, work).await.map_err(|_| "timed out")?;
    done.map_err(|why| why.to_string())
}

fn broken(stage: Stage, why: &Broken) -> Outcome {
    retry(format!("failed at {stage}: {why}"))
}

fn unconnected(why: String) -> Outcome {
    retry(format!("could not connect: {why}"))
}

/// How a server refuses a client that it does not know. An unknown user "in relay recipient
/// table" is not that.
fn refuses_to_relay(reply: &str) -> bool {
    [
        "relay access",
        "relaying",
        "to relay",
        "relay not",
        "authenticat",
    ]
    .iter()
    .any(|words| reply.contains(words))
}

fn retry(detail: String) -> Outcome {
    Outcome::Retry {
        detail,
        after: None,
    }
}

/// Whether a mail waits because the server put off its recipient, as for a full mailbox. Only the
/// stored sentence tells.
pub fn is_about_recipient(waited: &Reason) -> bool {
    let stage = format!(" at {}: ", Stage::RcptTo);
    waited.code == Cause::Retrying && waited.detail.contains(&stage)
}
