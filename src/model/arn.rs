//! ARNs as people paste them: fields may be masked or empty.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut rest = text.strip_prefix("arn:")?;
        // The parts are too short for `split` to pay, and this runs for every record.
        let mut next = || {
            let (part, after) = rest.split_at(rest.bytes().position(|byte| byte == b':')?);
            rest = &after[1..];
            Some(part)
        };
        Some(Self {
            partition: next()?,
            service: next()?,
            region: next()?,
            account: next()?,
            resource: rest,
        })
    }

    /// The resource type: `role` in `role/path/name`.
    #[inline]
    pub fn kind(&self) -> &'a str {
        &self.resource[..self
            .resource
            .bytes()
            .position(|byte| byte == b'/' || byte == b':')
            .unwrap_or(self.resource.len())]
    }

    /// The name without its path. For a role session, the role's name.
    #[inline]
    pub fn name(&self) -> &'a str {
        match self.resource.strip_prefix("assumed-role/") {
            Some(rest) => {
                &rest[..rest
                    .bytes()
                    .position(|byte| byte == b'/')
                    .unwrap_or(rest.len())]
            }
            None => {
                &self.resource[self
                    .resource
                    .bytes()
                    .rposition(|byte| byte == b'/')
                    .map_or(0, |at| at + 1)..]
            }
        }
    }

    pub fn session(&self) -> Option<&'a str> {
        Some(
            self.resource
                .strip_prefix("assumed-role/")?
                .split_once('/')?
                .1,
        )
    }

    /// Whether this is an IAM role or one of its sessions.
    pub fn is_role(&self) -> bool {
        self.service == "sts" && self.resource.starts_with("assumed-role/")
            || self.service == "iam" && self.kind() == "role"
    }

    /// Whether both name one role or user. Paths are ignored, as session ARNs drop them.
    pub fn same_identity(&self, other: &Arn<'_>) -> bool {
        self.account == other.account
            && self.name().eq_ignore_ascii_case(other.name())
            && (self.is_role() && other.is_role() || self.kind() == other.kind())
    }

    pub fn is_service_linked(&self) -> bool {
        self.is_role()
            && (self.resource.contains("/aws-service-role/")
                || self.name().starts_with("AWSServiceRoleFor"))
    }

    /// The role behind a session ARN; any other text as it is.
    pub fn without_session(text: &str) -> String {
        match Arn::parse(text) {
            Some(arn) if arn.kind() == "assumed-role" => {
                Arn::iam(arn.partition, arn.account, "role", arn.name())
            }
            _ => text.to_owned(),
        }
    }

    /// The name in an ARN; any other text as it is.
    pub fn name_of(text: &'a str) -> &'a str {
        Arn::parse(text).map_or(text, |arn| arn.name())
    }

    pub fn iam(partition: &str, account: &str, kind: &str, name: &str) -> String {
        ["arn:", partition, ":iam::", account, ":", kind, "/", name].concat()
    }
}

/// Whether this is a real account id, not a mask such as `xxxx`.
pub(crate) fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn partition_of(region: &str) -> &'static str {
    match region {
        _ if region.starts_with("cn-") => "aws-cn",
        _ if region.starts_with("us-gov-") => "aws-us-gov",
        _ if region.starts_with("eusc-") => "aws-eusc",
        _ => "aws",
    }
}

/// Every ARN in free text, without the punctuation around it.
pub(crate) fn arns_in(text: &str) -> impl Iterator<Item = &str> {
    memchr::memmem::find_iter(text.as_bytes(), b"arn:aws").filter_map(|at| {
        let arn = crate::text::first_word(&text[at..]);
        Arn::parse(arn).map(|_| arn)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_its_role_whatever_the_path() {
        let session = Arn::parse("arn:aws:sts::111122223333:assumed-role/ci/run-1").unwrap();
        assert!(
            session.same_identity(&Arn::parse("arn:aws:iam::111122223333:role/teams/ci").unwrap())
        );
        assert!(!session.same_identity(&Arn::parse("arn:aws:iam::111122223333:user/ci").unwrap()));
        assert!(!session.same_identity(&Arn::parse("arn:aws:iam::444455556666:role/ci").unwrap()));
    }

    #[test]
    fn arns_are_cut_from_their_punctuation() {
        let text = "Role (arn:aws:iam::<ACCOUNT>:role/a) and 'arn:aws:s3:::b/*', then arn:aws:iam::***:user/c.";
        let found: Vec<_> = arns_in(text).collect();
        assert_eq!(
            found,
            [
                "arn:aws:iam::<ACCOUNT>:role/a",
                "arn:aws:s3:::b/*",
                "arn:aws:iam::***:user/c"
            ]
        );
    }
}
