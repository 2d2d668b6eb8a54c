//! Trino's HTTP protocol.

use std::time::Duration;

use base64::Engine as _;
use serde_json::Value;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};

use super::error::{Remote, RemoteError};
use super::interrupt::Interrupt;
use super::session::PATIENCE;
use super::table::{Answer, Engine, size};
use crate::text::{member, member_items, member_text};
use crate::trail::Progress;

const MAX_ATTEMPTS: u32 = 6;
const MAX_PAGE_BYTES: u64 = 256 << 20;

pub(crate) struct Trino {
    agent: ureq::Agent,
    base: Uri,
    user: String,
    authorization: Option<String>,
}

fn failure(cause: impl std::fmt::Display) -> RemoteError {
    RemoteError::new("", format!("Trino: {cause}"))
}

impl Trino {
    /// The password or token comes from `TRINO_PASSWORD` or `TRINO_TOKEN`, since a command line is public.
    pub fn new(url: &str, user: &str, certificates: Option<&[u8]>) -> Remote<Self> {
        let base = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains('@'));
        let base = base.ok_or_else(|| {
            failure("give the URL as https://HOST:PORT, the user with --trino-user and the password in TRINO_PASSWORD")
        })?;
        let secret = |name| std::env::var(name).ok().filter(|secret| !secret.is_empty());
        let basic = |password| {
            format!(
                "Basic {}",
                base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"))
            )
        };
        let authorization = secret("TRINO_TOKEN")
            .map(|token| format!("Bearer {token}"))
            .or(secret("TRINO_PASSWORD").map(basic));
        let is_local = matches!(base.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if authorization.is_some() && base.scheme_str() == Some("http") && !is_local {
            return Err(failure("a password or token is sent only over https"));
        }
        let roots = certificates.map_or(RootCerts::PlatformVerifier, |pem| {
            ureq::tls::parse_pem(pem)
                .filter_map(|item| {
                    if let Ok(PemItem::Certificate(certificate)) = item {
                        Some(certificate)
                    } else {
                        None
                    }
                })
                .into()
        });
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(2 * PATIENCE))
            .timeout_connect(Some(Duration::from_secs(5)));
        let config = config
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        let agent = if is_local { config.proxy(None) } else { config }
            .build()
            .into();
        Ok(Self {
            agent,
            base,
            user: user.to_owned(),
            authorization,
        })
    }

    fn send(&self, method: &Method, url: &str, body: &str, interrupt: &Interrupt) -> Remote<Value> {
        let mut attempt = 0;
        loop {
            let request = Request::builder()
                .method(method)
                .uri(url)
                .header("X-Trino-User", &self.user)
                .header("X-Trino-Source", "iamdx");
            let request = self.authorization.iter().fold(request, |request, value| {
                request.header("Authorization", value)
            });
            let result = if *method == Method::POST {
                request.body(body).map(|request| self.agent.run(request))
            } else {
                request.body(()).map(|request| self.agent.run(request))
            };
            let result = result.map_err(failure)?.and_then(|mut answer| {
                Ok((
                    answer.status().as_u16(),
                    answer
                        .body_mut()
                        .with_config()
                        .limit(MAX_PAGE_BYTES)
                        .read_to_vec()?,
                ))
            });
            attempt += 1;
            match result {
                Ok((200, body)) => {
                    return serde_json::from_slice(&body).map_err(|_| {
                        failure(format!("{} does not answer as Trino does", self.base))
                    });
                }
                Ok((204, _)) => return Ok(Value::Null),
                Ok((401 | 403, _)) => {
                    return Err(failure(
                        "the login was refused; set TRINO_PASSWORD or TRINO_TOKEN, and --trino-user",
                    ));
                }
                Ok((429 | 502..=504, _)) if attempt < MAX_ATTEMPTS => {}
                // Asking for a page again is safe; sending the query again is not.
                Err(_) if *method == Method::GET && attempt < MAX_ATTEMPTS => {}
                Ok((status, body)) => {
                    return Err(failure(format!(
                        "HTTP {status}: {}",
                        String::from_utf8_lossy(&body)
                    )));
                }
                Err(error) => return Err(failure(format!("cannot reach {}: {error}", self.base))),
            }
            interrupt.pause(Duration::from_millis(50 << attempt));
        }
    }

    /// Credentials go only to the server that the user named, whatever name it gives itself behind a proxy.
    fn on_own_server(&self, url: &str) -> Remote<String> {
        let path = url
            .parse::<Uri>()
            .map_err(failure)?
            .path_and_query()
            .map(ToString::to_string)
            .unwrap_or_default();
        Ok(format!(
            "{}://{}{path}",
            self.base.scheme_str().unwrap_or_default(),
            self.base
                .authority()
                .map_or("", |authority| authority.as_str())
        ))
    }
}

impl Engine for Trino {
    fn run(
        &self,
        sql: &str,
        progress: &Progress,
        row: &mut dyn FnMut(&[Option<&str>]),
    ) -> Remote<Answer> {
        let interrupt = Interrupt::hold();
        let mut page = self.send(
            &Method::POST,
            &format!(
                "{}/v1/statement",
                self.base.to_string().trim_end_matches('/')
            ),
            sql,
            &interrupt,
        )?;
        let mut answer = Answer {
            columns: Vec::new(),
            bytes_scanned: 0,
        };
        loop {
            if let Some(error) = member(&page, "error") {
                return Err(failure(
                    member_text(error, "message").unwrap_or("the query failed"),
                ));
            }
            if answer.columns.is_empty() {
                let text = |column, key| member_text(column, key).unwrap_or_default().to_owned();
                answer.columns = member_items(&page, "columns")
                    .iter()
                    .map(|column| (text(column, "name"), text(column, "type")))
                    .collect();
            }
            member_items(&page, "data")
                .iter()
                .filter_map(Value::as_array)
                .for_each(|cells| row(&cells.iter().map(Value::as_str).collect::<Vec<_>>()));
            answer.bytes_scanned = page
                .pointer("/stats/physicalInputBytes")
                .and_then(Value::as_u64)
                .unwrap_or(answer.bytes_scanned);
            progress.announce(format!("Trino has scanned {}", size(answer.bytes_scanned)));
            let Some(next) = member_text(&page, "nextUri") else {
                return Ok(answer);
            };
            let next = self.on_own_server(next)?;
            if interrupt.has_come() {
                self.send(&Method::DELETE, &next, "", &interrupt)?;
                return Err(interrupt.error());
            }
            page = self.send(&Method::GET, &next, "", &interrupt)?;
        }
    }
}
