//! Takes a record into a batch. This runs for every record, so each group of fields is decoded only
//! the first time that its bytes are seen.

use super::batch::Stamp;
use super::builder::{BatchBuilder, FailureRow, KnownRefusal, KnownResource, Memos, Trailer};
use super::client::{self, client_of};
use super::columns::{Call, ChangeCall, Client};
use super::failure::{self, Template};
use super::record::{Failed, Record};
use super::{names, noise, session, sightings};
use crate::catalog;
use crate::model::EventId;
use crate::text::clean;

impl BatchBuilder {
    /// `source` is the index of the input that holds the record.
    pub fn add_record(&mut self, record: &Record<'_>, source: u32) {
        self.count(record.time, record.region);
        match record.error() {
            Some(failed) => self.extract_failure(record, &failed, source),
            // An endpoint that lets a call through does not know what the service made of it.
            None if record.is_network_activity() => {}
            None => self.extract_success(record),
        }
    }

    fn extract_success(&mut self, record: &Record<'_>) {
        let stamp = record.stamp();
        let call = self.known_call(record);
        self.call_codes.push(call);
        let resource = self.known_resource(record, stamp);
        self.successes.push(stamp, record.id_text, resource);

        sightings::in_response(record, &mut |arn| {
            self.see(arn, stamp, record.operation);
        });
        if let Some(key) = session::made_key(record) {
            let grant = self.known_grant(record);
            self.push_session(&key, grant);
        }
        if catalog::may_change_access(record.service, record.operation) {
            self.extract_change(record);
        }
    }

    #[inline]
    fn known_call(&mut self, record: &Record<'_>) -> u32 {
        let key = [
            client::bytes_of_actor(record.fields),
            record.account.as_bytes(),
            record.region.as_bytes(),
            record.service.as_bytes(),
            record.operation.as_bytes(),
        ];
        if let Some(code) = self.memos.calls.get(key) {
            return code;
        }
        let actor = self.known_actor(record);
        let call = record.call(&self.memos.actors[actor]).map(clean);
        let code = self.calls.code(call.each_ref().map(|text| &**text));
        self.memos.calls.answer(code)
    }

    /// An index into the memos' actors.
    fn known_actor(&mut self, record: &Record<'_>) -> usize {
        let Memos {
            callers, actors, ..
        } = &mut self.memos;
        if let Some(actor) = callers.get([client::bytes_of_actor(record.fields)]) {
            return actor;
        }
        actors.push(client_of(record.fields).actor);
        callers.answer(actors.len() - 1)
    }

    fn known_client(&mut self, record: &Record<'_>) -> u32 {
        if let Some(code) = self.memos.clients.get(client::bytes_read(record.fields)) {
            return code;
        }
        let code = self.clients.code(client_of(record.fields).client().into());
        self.memos.clients.answer(code)
    }

    /// For a failure that is only counted: enough to tell which record of a call this is.
    fn type_of_client(&mut self, record: &Record<'_>) -> u32 {
        let identity_type = &record.fields.identity.get("type").text();
        self.clients.code(
            Client {
                identity_type,
                ..Client::default()
            }
            .into(),
        )
    }

    /// Also notes the ARNs that the request shows to exist.
    fn known_resource(&mut self, record: &Record<'_>, stamp: Stamp) -> u32 {
        let fields = record.fields;
        // The other parameters of these change with every session.
        let parameters = if record.operation.starts_with("AssumeRole") {
            fields.parameters.get("roleArn")
        } else {
            fields.parameters
        };
        let key = [
            record.service.as_bytes(),
            record.operation.as_bytes(),
            record.account.as_bytes(),
            parameters.0,
            fields.resources.0,
        ];
        if let Some(KnownResource {
            code,
            shown: (start, end),
        }) = self.memos.resources.get(key)
        {
            for at in start..end {
                self.see_again(self.memos.shown[at as usize], stamp, record.operation);
            }
            return code;
        }
        let start = self.memos.shown.len() as u32;
        sightings::in_request(record, &mut |arn| {
            let code = self.see(arn, stamp, record.operation);
            self.memos.shown.push(code);
        });
        let code = self.successes.resources.code([&names::of_call(record)]);
        let shown = (start, self.memos.shown.len() as u32);
        self.memos
            .resources
            .answer(KnownResource { code, shown })
            .code
    }

    fn known_grant(&mut self, record: &Record<'_>) -> u32 {
        let made = session::made_arn(record);
        match self.memos.grants.get([record.fields.parameters.0, made.0]) {
            Some(code) => code,
            None => {
                let grant = session::grant(record);
                self.memos
                    .grants
                    .answer(self.grants.code(grant.each_ref().map(String::as_str)))
            }
        }
    }

    fn extract_change(&mut self, record: &Record<'_>) {
        let fields = record.fields;
        let actor = client_of(fields).actor;
        let call = record.call(&actor).map(clean);
        let change = ChangeCall {
            session: &fields.identity.get("arn").text(),
            user_agent: &fields.agent.text(),
            parameters: &String::from_utf8_lossy(fields.parameters.0),
            response: &String::from_utf8_lossy(fields.response.0),
            listed_resources: &String::from_utf8_lossy(fields.resources.0),
        };
        self.add_change(
            record.stamp(),
            Call::from_values(call.each_ref().map(|text| &**text)),
            change,
        );
    }

    fn extract_failure(&mut self, record: &Record<'_>, failed: &Failed<'_>, source: u32) {
        let fields = record.fields;
        let actor = self.known_actor(record);
        let is_expected = noise::is_expected(
            record.service,
            record.operation,
            &failed.code,
            &failed.message,
        );
        let client = if is_expected {
            self.type_of_client(record)
        } else {
            self.known_client(record)
        };
        let template = if is_expected {
            Template::of_expected()
        } else {
            Template::of(record, failed)
        };
        let refusal = self.known_refusal(record, actor, &failed.code, &template);
        let resource = match refusal.resource {
            Some(named) => named,
            None => self.failures.resources.code([&template.names]),
        };
        let request = if is_expected {
            self.requests.code(["", ""])
        } else {
            self.known_request(record, &template)
        };
        let original = fields.addendum.get("originalEventID");
        self.failure_rows.push(FailureRow {
            client,
            refusal: refusal.code,
            request,
            twin: self
                .twins
                .code([&fields.shared_id.text(), &original.text()]),
            source,
            request_id: EventId::of_request(&fields.request_id.text()),
        });
        self.failures.push(record.stamp(), record.id_text, resource);
    }

    fn known_refusal(
        &mut self,
        record: &Record<'_>,
        actor: usize,
        code: &str,
        template: &Template<'_>,
    ) -> KnownRefusal {
        let call = record.call(&self.memos.actors[actor]);
        let [actor, account, region, service, operation] = call;
        let values = [
            actor,
            account,
            region,
            service,
            operation,
            code,
            &template.message,
            template.subject(),
        ];
        let known = match self.memos.refusals.get(values.map(str::as_bytes)) {
            Some(known) => known,
            None => {
                let refused = failure::refused_names(record, code, template);
                let known = KnownRefusal {
                    code: self
                        .refusals
                        .code(values.map(clean).each_ref().map(|text| &**text)),
                    resource: refused.map(|names| self.failures.resources.code([&names])),
                };
                self.memos.refusals.answer(known)
            }
        };
        let stamp = record.stamp();
        let trailer = self.trailers.get_mut(known.code as usize);
        if trailer
            .as_ref()
            .is_none_or(|earliest| stamp < earliest.stamp)
        {
            let earlier = Trailer {
                stamp,
                text: clean(template.trailer).into_owned(),
            };
            match trailer {
                Some(trailer) => *trailer = earlier,
                None => self.trailers.push(earlier),
            }
        }
        known
    }

    fn known_request(&mut self, record: &Record<'_>, template: &Template<'_>) -> u32 {
        let listed = template.listed_resources(record);
        let members = failure::telling_parameters(record, template);
        let parts = members.flat_map(|(key, value)| [key.0, value.0]);
        let is_object = [u8::from(record.fields.parameters.0.starts_with(b"{"))];
        match self
            .memos
            .requests
            .get(parts.chain([listed.as_bytes(), &is_object[..]]))
        {
            Some(code) => code,
            None => {
                let parameters = failure::parameters(record, template);
                self.memos
                    .requests
                    .answer(self.requests.code([&parameters, &listed]))
            }
        }
    }
}
