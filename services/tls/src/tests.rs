//! Handshakes and chains that have been damaged at random. `CILICA_FUZZ_ROUNDS` asks for more rounds.

extern crate std;

use crate::Randomness;
use crate::chain::{self, Verdict};
use crate::connection::{CLOSED, Connection};
use crate::settings::{self, ASK_FOR_CERTIFICATE, SERVER, Settings, TLS_1_2, TLS_1_3};
use alloc::{vec, vec::Vec};
use cilica_cryptography::Entropy;
use cilica_system::{Errno, Result};
use core::cell::Cell;
use p256::ecdsa::{DerSignature, SigningKey, signature::Signer};
use rustls::pki_types::alg_id;

std::thread_local!(static SEED: Cell<u64> = const { Cell::new(0) });

/// Each test's thread has its own sequence, so that a failure repeats.
fn below(limit: usize) -> usize {
    SEED.set(SEED.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    (SEED.get() >> 33) as usize % limit
}

struct Seeded(bool);

impl Entropy for Seeded {
    fn fill(&self, buffer: &mut [u8]) -> bool {
        buffer.fill_with(|| below(256) as u8);
        self.0
    }
}

static RANDOMNESS: Randomness = Randomness::new(&Seeded(true));
const SUITES: [u16; 4] = [0x1303, 0x1301, 0xCCA9, 0xC02B];
/// In 2030.
const NOW: u64 = 1_900_000_000;

fn rounds(usual: u64) -> core::ops::Range<u64> {
    0..std::env::var("CILICA_FUZZ_ROUNDS").map_or(usual, |count| count.parse().unwrap())
}

fn damage(bytes: &mut Vec<u8>) {
    let (before, place) = (bytes.clone(), below(bytes.len()));
    match below(6) {
        0 => bytes.truncate(place),
        1 => bytes.insert(place, below(256) as u8),
        2 => _ = bytes.remove(place),
        3 => bytes[place] = [0, 0x7F, 0x80, 0xFF][below(4)],
        _ => (),
    }
    if *bytes == before {
        bytes[place] ^= 1 << below(8);
    }
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = match (content.len() as u16).to_be_bytes() {
        [0, low @ ..0x80] => vec![low],
        [0, low] => vec![0x81, low],
        [high, low] => vec![0x82, high, low],
    };
    [vec![tag], length, content].concat()
}

fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    der(0x30, parts)
}

struct Party {
    name: Vec<u8>,
    key: SigningKey,
    certificate: Vec<u8>,
}

impl Party {
    fn new(name: &str, issuer: Option<&Party>, is_authority: bool) -> Self {
        let key = SigningKey::from_slice(&[0; 32].map(|_| below(256) as u8)).unwrap();
        let name = sequence(&[&der(0x31, &[&sequence(&[b"\x06\x03\x55\x04\x03", &der(0x0C, &[name.as_bytes()])])])]);
        let (issuer, signer) = issuer.map_or((&name, &key), |issuer| (&issuer.name, &issuer.key));
        let algorithm = sequence(&[&alg_id::ECDSA_SHA256]);
        let constraints = der(4, &[&sequence(&[if is_authority { b"\x01\x01\xFF" } else { b"" }])]);
        let point = key.verifying_key().to_sec1_point(false);
        let signed = sequence(&[
            b"\xA0\x03\x02\x01\x02\x02\x01\x01",
            &algorithm,
            issuer,
            &sequence(&[&der(0x17, &[b"200101000000Z"]), &der(0x17, &[b"400101000000Z"])]),
            &name,
            &sequence(&[&sequence(&[&alg_id::ECDSA_P256]), &der(3, &[&[0], point.as_bytes()])]),
            &der(0xA3, &[&sequence(&[&sequence(&[b"\x06\x03\x55\x1D\x13", &constraints])])]),
        ]);
        let signature: DerSignature = signer.sign(&signed);
        Self { certificate: sequence(&[&signed, &algorithm, &der(3, &[&[0], signature.as_bytes()])]), name, key }
    }

    fn pkcs8(&self) -> Vec<u8> {
        let key = sequence(&[b"\x02\x01\x01", &der(4, &[&self.key.to_bytes()])]);
        sequence(&[b"\x02\x01\x00", &sequence(&[&alg_id::ECDSA_P256]), &der(4, &[&key])])
    }

    /// One end, which presents `certificate` and signs with this party's key.
    fn end(&self, certificate: &[u8], flags: u32, suites: &[u16]) -> Connection {
        let identity = settings::identity(certificate, &self.pkcs8(), &RANDOMNESS).unwrap();
        let settings = Settings { flags, suites, host: b"pump.example", protocols: b"\x02h2", authorities: &self.name };
        Connection::new(&settings, Some(identity), &RANDOMNESS).unwrap()
    }

    fn ends(&self, suite: u16) -> [Connection; 2] {
        let version = if suite >> 8 == 0x13 { TLS_1_3 } else { TLS_1_2 };
        [0, SERVER | ASK_FOR_CERTIFICATE].map(|role| self.end(&self.certificate, version | role, &[suite]))
    }
}

fn output(end: &mut Connection) -> Vec<u8> {
    let mut bytes = vec![0; end.take_output(&mut [])];
    end.take_output(&mut bytes);
    bytes
}

/// Says whether both ends finish. `meddle` sees each flight, with its number.
fn shake(ends: &mut [Connection; 2], mut meddle: impl FnMut(usize, &mut Vec<u8>)) -> Result<bool> {
    let (mut flight, mut are_done) = (Vec::new(), [false; 2]);
    for turn in 0..6 {
        are_done[turn % 2] = ends[turn % 2].handshake(&flight)?;
        flight = output(&mut ends[turn % 2]);
        if !flight.is_empty() {
            meddle(turn, &mut flight);
        }
    }
    Ok(are_done == [true; 2])
}

fn send(from: &mut Connection, to: &mut Connection, meddle: fn(&mut Vec<u8>)) -> Result<Vec<u8>> {
    from.encrypt(b"a reading")?;
    let mut record = output(from);
    meddle(&mut record);
    to.decrypt(&mut record).map(|length| record[..length].to_vec())
}

#[test]
fn a_damaged_handshake_fails_or_agrees_on_the_same() {
    let (party, mut refused) = (Party::new("pump", None, false), 0);
    for round in rounds(200) {
        SEED.set(round);
        let (mut ends, target) = (party.ends(SUITES[below(4)]), below(3));
        let result = shake(&mut ends, |turn, flight| {
            if turn == target {
                damage(flight)
            }
        });
        // A few bytes, such as the version on a hello's record, are outside the transcript.
        if result != Ok(true) {
            refused += 1;
            continue;
        }
        let [client, server] = &mut ends;
        for fact in 1..=5 {
            assert_eq!(client.describe(fact), server.describe(fact), "round {round}");
        }
    }
    assert!(refused > rounds(200).end * 9 / 10, "only {refused} were refused");
}

#[test]
fn a_damaged_record_gives_no_other_data() {
    let party = Party::new("pump", None, false);
    for round in rounds(40) {
        SEED.set(round);
        let mut ends = party.ends(SUITES[round as usize % 4]);
        assert_eq!(shake(&mut ends, |_, _| ()), Ok(true));
        let [client, server] = &mut ends;
        assert_eq!(send(server, client, |_| ()).as_deref(), Ok(&b"a reading"[..]));
        match send(client, server, damage).as_deref() {
            Err(error) => assert_eq!((*error, server.encrypt(b"more")), (Errno::BAD_MESSAGE, Err(Errno::BAD_MESSAGE))),
            Ok(data) => assert!(matches!(data, b"" | b"a reading"), "round {round}"),
        }
    }
}

#[test]
fn a_peer_must_have_the_key_of_its_certificate() {
    let [owner, impostor] = ["pump", "pump"].map(|name| Party::new(name, None, false));
    for (version, keys) in
        [TLS_1_2, TLS_1_3].into_iter().flat_map(|it| [(it, [&owner, &impostor]), (it, [&impostor, &owner])])
    {
        let roles = [(keys[0], version), (keys[1], version | SERVER | ASK_FOR_CERTIFICATE)];
        let mut ends = roles.map(|(party, flags)| party.end(&owner.certificate, flags, &SUITES));
        assert_eq!(shake(&mut ends, |_, _| ()), Err(Errno::BAD_MESSAGE));
        assert!(ends.iter().any(|end| end.describe(0).unwrap().ends_with(b"BadSignature")));
    }
}

#[test]
fn one_side_stays_open_when_the_other_closes() {
    let mut ends = Party::new("pump", None, false).ends(SUITES[0]);
    assert_eq!(shake(&mut ends, |_, _| ()), Ok(true));
    let [client, server] = &mut ends;
    client.shut_down().unwrap();
    assert_eq!(server.decrypt(&mut output(client)), Err(CLOSED));
    assert_eq!(send(server, client, |_| ()).as_deref(), Ok(&b"a reading"[..]));
}

#[test]
fn a_message_in_endless_small_records_is_refused() {
    let [_, mut server] = Party::new("pump", None, false).ends(SUITES[0]);
    assert_eq!(server.handshake(&[22, 3, 3, 0, 4, 1, 0, 0xFF, 0xFF]), Ok(false));
    let refusal = (0..60).find_map(|_| server.handshake(&[22, 3, 3, 0, 1, 0].repeat(1000)).err());
    assert_eq!(refusal, Some(Errno::BAD_MESSAGE));
}

#[test]
fn no_handshake_starts_without_entropy() {
    static NONE: Randomness = Randomness::new(&Seeded(false));
    let settings = Settings { flags: TLS_1_3, suites: &SUITES, host: b"", protocols: b"", authorities: b"" };
    assert!(Connection::new(&settings, None, &RANDOMNESS).is_ok());
    assert!(Connection::new(&settings, None, &NONE).is_err());
}

#[test]
fn a_damaged_chain_is_never_valid() {
    let root = Party::new("root", None, true);
    let branch = Party::new("branch", Some(&root), true);
    let leaf = Party::new("pump", Some(&branch), false);
    let path = [leaf.certificate.clone(), branch.certificate, root.certificate];
    assert_eq!(chain::validate(&path.concat(), NOW), Verdict::Valid);
    for round in rounds(1000) {
        SEED.set(round);
        let (mut path, mut key, index) = (path.clone(), leaf.pkcs8(), below(3));
        damage(&mut path[index]);
        // Much of an anchor does not matter.
        assert!(chain::validate(&path.concat(), NOW) != Verdict::Valid || index == 2, "round {round}");
        assert!(chain::check_signature(&path[0], &path[1]) != Verdict::Valid || index > 0, "round {round}");
        damage(&mut key);
        _ = settings::identity(&path[0], &key, &RANDOMNESS);
    }
}

#[test]
fn a_path_with_an_element_that_plays_no_part_is_refused() {
    let root = Party::new("root", None, true);
    let [leaf, stranger] = [Party::new("pump", Some(&root), false), Party::new("root", None, true)];
    assert_ne!(
        chain::validate(&[leaf.certificate, stranger.certificate, root.certificate].concat(), NOW),
        Verdict::Valid
    );
}

#[test]
fn mozillas_roots_are_found_by_name_and_their_signatures_are_understood() {
    let roots: Vec<_> = chain::roots(b"").collect();
    assert!(roots.len() > 100);
    for root in roots.into_iter().step_by(5) {
        let name = sequence(&[&webpki::anchor_from_trusted_cert(&root.into()).unwrap().subject]);
        assert!(chain::roots(&name).any(|found| found == root));
        // Old roots signed themselves with SHA-1, which nothing checks.
        assert!(matches!(chain::check_signature(root, root), Verdict::Valid | Verdict::UnsupportedSignature));
    }
}
