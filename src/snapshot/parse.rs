//! Detects and reads the IAM files that users already have.

use std::collections::BTreeSet;
use std::io::Read;

use serde_json::Value;

use super::format::{
    Account, Identity, Listing, Profile, Provider, Snapshot, VERSION, add_identity,
};
use crate::text::read_at_most;
use crate::text::{decode, member, member_items, member_text, printable};
use crate::model::{Arn, Time};
use crate::policy::{Policy, document_from};

const MAX_BYTES: usize = 512 << 20;
const EXPECTED: &str = "give the JSON output of `aws iam get-account-authorization-details`, `list-instance-profiles`, \
                        `list-roles` or `list-open-id-connect-providers`, or of `iamdx snapshot`";

#[derive(Default)]
pub(crate) struct Parsed {
    pub snapshot: Snapshot,
    /// Parts that could not be read. They count as unknown.
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

pub(crate) fn read(name: &str, reader: impl Read) -> Result<Parsed, String> {
    let mut bytes = limited(reader)?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        bytes = limited(flate2::read::MultiGzDecoder::new(&bytes[..]))?;
    }
    let text = decode(&bytes);
    // A shell prompt or a title may stand above the JSON.
    let title: usize = text
        .split_inclusive('\n')
        .take_while(|line| !line.trim_start().starts_with(['{', '[']))
        .map(str::len)
        .sum();
    let mut documents = Vec::new();
    for document in
        serde_json::Deserializer::from_str(text[title..].trim_end().trim_end_matches("```"))
            .into_iter::<Value>()
    {
        match document.map_err(|error| format!("it is not whole JSON ({error}); {EXPECTED}"))? {
            Value::Array(pages) => documents.extend(pages),
            page => documents.push(page),
        }
    }
    let mut parsed = Parsed::default();
    let (mut listed, mut is_truncated) = (BTreeSet::new(), false);
    if documents.is_empty() {
        return Err(format!("it holds no JSON; {EXPECTED}"));
    }
    for document in documents {
        if let Some(version) = member(&document, "iamdx_snapshot") {
            if *version != VERSION {
                return Err(format!(
                    "the snapshot has version {version}, and this iamdx reads {VERSION}; upgrade iamdx"
                ));
            }
            parsed
                .snapshot
                .merge(serde_json::from_value(document).map_err(|error| {
                    format!("the snapshot is damaged ({error}); take it again")
                })?);
            continue;
        }
        listed.extend(
            parsed
                .page(&document)
                .ok_or_else(|| format!("it is no IAM file that iamdx knows; {EXPECTED}"))?,
        );
        let has_more = member(&document, "IsTruncated") == Some(&Value::Bool(true))
            || member(&document, "NextToken").is_some();
        is_truncated = has_more;
    }
    if is_truncated {
        parsed.notes.push(format!(
            "{} is one page of several. What is not in it counts as unknown.",
            printable(name)
        ));
    }
    for account in parsed.snapshot.accounts.values_mut() {
        account.origin = printable(name).into_owned();
        account
            .complete
            .extend(listed.iter().filter(|_| !is_truncated));
    }
    parsed.check_policies();
    Ok(parsed)
}

fn limited(reader: impl Read) -> Result<Vec<u8>, String> {
    let bytes = read_at_most(reader, MAX_BYTES).map_err(|error| error.to_string())?;
    bytes.ok_or_else(|| {
        format!(
            "it is larger than {} MiB; give one file an account",
            MAX_BYTES >> 20
        )
    })
}

fn text(object: &Value, key: &str) -> Option<String> {
    member_text(object, key).map(|text| printable(text).into_owned())
}

fn created(object: &Value) -> Option<Time> {
    Time::parse(member(object, "CreateDate")?.to_string().trim_matches('"'))
}

fn document(object: &Value, key: &str) -> Option<Value> {
    member(object, key).map(|value| document_from(value).unwrap_or_else(|_| value.clone()))
}

impl Parsed {
    /// The listings that this page belongs to; `None` when it is of no known kind.
    fn page(&mut self, page: &Value) -> Option<Vec<Listing>> {
        let lists = [
            "RoleDetailList",
            "UserDetailList",
            "GroupDetailList",
            "InstanceProfiles",
            "OpenIDConnectProviderList",
            "Roles",
        ];
        let has_versions = member_items(page, "Policies")
            .iter()
            .any(|policy| member(policy, "PolicyVersionList").is_some());
        if !has_versions
            && !lists
                .iter()
                .chain(&["Role", "InstanceProfile"])
                .any(|key| member(page, key).is_some())
        {
            return None;
        }
        let all = |many, one| member_items(page, many).iter().chain(member(page, one));
        all("Roles", "Role").for_each(|role| self.identity(role, false));
        all("InstanceProfiles", "InstanceProfile").for_each(|profile| self.profile(profile));
        lists[..3]
            .iter()
            .flat_map(|list| member_items(page, list))
            .for_each(|identity| self.identity(identity, true));
        for provider in member_items(page, "OpenIDConnectProviderList") {
            if let Some((account, arn)) = self.owner(provider) {
                let issuer = arn
                    .split_once("oidc-provider/")
                    .map_or("", |parts| parts.1)
                    .to_owned();
                account.oidc_providers.insert(
                    issuer,
                    Provider {
                        arn,
                        audiences: None,
                    },
                );
            }
        }
        for policy in member_items(page, "Policies") {
            let is_default = |version: &&Value| {
                let default_id = member_text(policy, "DefaultVersionId");
                member(version, "IsDefaultVersion")
                    .map_or(member_text(version, "VersionId") == default_id, |flag| {
                        flag == true
                    })
            };
            let version = member_items(policy, "PolicyVersionList")
                .iter()
                .find(is_default);
            self.snapshot.policies.extend(
                text(policy, "Arn").zip(version.and_then(|version| document(version, "Document"))),
            );
        }
        // `--filter` leaves the other lists empty, so an empty list proves nothing.
        let kinds = [
            ("RoleDetailList", Listing::Roles),
            ("Roles", Listing::Roles),
            ("UserDetailList", Listing::Users),
            ("InstanceProfiles", Listing::InstanceProfiles),
            ("OpenIDConnectProviderList", Listing::OidcProviders),
        ];
        Some(
            kinds
                .into_iter()
                .filter(|(key, _)| !member_items(page, key).is_empty())
                .map(|(_, listing)| listing)
                .collect(),
        )
    }

    fn owner(&mut self, entity: &Value) -> Option<(&mut Account, String)> {
        let arn = text(entity, "Arn").unwrap_or_default();
        let Some(account) = Arn::parse(&arn).map(|arn| arn.account.to_owned()) else {
            self.faults
                .push("an entry has no Arn; export it again without --query".into());
            return None;
        };
        Some((self.snapshot.accounts.entry(account).or_default(), arn))
    }

    fn identity(&mut self, entity: &Value, policies_known: bool) {
        member_items(entity, "InstanceProfileList")
            .iter()
            .for_each(|profile| self.profile(profile));
        let Some((account, arn)) = self.owner(entity) else {
            return;
        };
        let inline = ["RolePolicyList", "UserPolicyList", "GroupPolicyList"]
            .into_iter()
            .flat_map(|list| member_items(entity, list));
        let identity = Identity {
            created: created(entity),
            trust: document(entity, "AssumeRolePolicyDocument"),
            policies_known,
            inline: inline
                .map(|policy| {
                    (
                        text(policy, "PolicyName").unwrap_or_default(),
                        document(policy, "PolicyDocument").unwrap_or_default(),
                    )
                })
                .collect(),
            attached: member_items(entity, "AttachedManagedPolicies")
                .iter()
                .filter_map(|policy| text(policy, "PolicyArn"))
                .collect(),
            boundary: member(entity, "PermissionsBoundary")
                .and_then(|boundary| text(boundary, "PermissionsBoundaryArn")),
            groups: member_items(entity, "GroupList")
                .iter()
                .filter_map(|group| Some(printable(group.as_str()?).into_owned()))
                .collect(),
            tags: member_items(entity, "Tags")
                .iter()
                .filter_map(|tag| text(tag, "Key").zip(text(tag, "Value")))
                .collect(),
            max_session_seconds: member(entity, "MaxSessionDuration")
                .and_then(|seconds| seconds.as_u64()?.try_into().ok()),
            arn: arn.clone(),
        };
        let identities = match Arn::parse(&arn).map(|arn| arn.kind()) {
            Some("user") => &mut account.users,
            Some("group") => &mut account.groups,
            _ => &mut account.roles,
        };
        add_identity(identities, Arn::name_of(&arn).to_owned(), identity);
    }

    fn profile(&mut self, profile: &Value) {
        // A list that is missing is not an empty one.
        if member(profile, "Roles").is_none() {
            return self.faults.push(
                "an instance profile has no Roles list; export it again without --query".into(),
            );
        }
        let role = member_items(profile, "Roles").first();
        role.into_iter().for_each(|role| self.identity(role, false));
        if let Some((account, arn)) = self.owner(profile) {
            let name = Arn::name_of(&arn).to_owned();
            account.instance_profiles.insert(
                name,
                Profile {
                    arn,
                    created: created(profile),
                    role: role.and_then(|role| text(role, "Arn")),
                },
            );
        }
    }

    fn check_policies(&mut self) {
        let accounts = self.snapshot.accounts.values();
        let identities = accounts.flat_map(|account| {
            account
                .roles
                .values()
                .chain(account.users.values())
                .chain(account.groups.values())
        });
        let own = identities.flat_map(|identity| {
            identity
                .inline
                .values()
                .chain(&identity.trust)
                .map(|document| (&identity.arn, document))
        });
        for (owner, document) in own.chain(&self.snapshot.policies) {
            if let Err(cause) = Policy::parse(owner, document) {
                self.faults.push(format!(
                    "a policy of {owner} is unreadable and counts as unknown ({cause})"
                ));
            }
        }
    }
}
