extern crate std;

use super::*;
use std::vec::Vec;

#[derive(Default)]
struct Tree {
    structure: Vec<u8>,
    strings: Vec<u8>,
}

impl Tree {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.structure.extend(bytes);
        self.structure.resize(self.structure.len().next_multiple_of(4), 0);
        self
    }

    fn node(&mut self, name: &str, contents: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        contents(self.bytes(&cells(&[1])).bytes(&[name.as_bytes(), b"\0"].concat())).bytes(&cells(&[2]))
    }

    fn property(&mut self, name: &str, value: &[u8]) -> &mut Self {
        let header = cells(&[3, value.len() as u32, self.strings.len() as u32]);
        self.strings.extend(name.bytes().chain([0]));
        self.bytes(&header).bytes(value)
    }

    fn deleted_node(&mut self) -> &mut Self {
        self.bytes(&cells(&[4; 5]))
    }
}

fn cells(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// The tree of a Pi 4 with 8 GB, as far as the kernel reads it.
fn pi_tree() -> Vec<u8> {
    let mut tree = Tree::default();
    tree.node("", |root| {
        root.property("#address-cells", &cells(&[2]))
            .property("#size-cells", &cells(&[1]))
            .node("memory@0", |node| node.property("reg", &cells(&[0, 0, 0x3B40_0000, 0, 0x4000_0000, 0xBC00_0000])))
            .node("memory@100000000", |node| node.property("reg", &cells(&[1, 0, 0x8000_0000])))
            .node("reserved-memory", |parent| {
                parent.node("linux,cma", |node| node.property("size", &cells(&[0x400_0000])));
                parent.node("nvram@0", |node| node.property("reg", &cells(&[0, 0x3B00_0000, 0x400])))
            })
            .node("scb", |bus| {
                bus.node("ethernet@7d580000", |node| node.property("compatible", b"brcm,bcm2711-genet-v5\0"));
                bus.deleted_node().node("rng@7e104000", |node| node.property("compatible", b"brcm,bcm2711-rng200\0"))
            })
            .node("cpus", |cpus| {
                (0..4).fold(cpus, |cpus, core| cpus.node("cpu@0", |node| node.property("reg", &cells(&[core]))))
            })
            .node("chosen", |node| {
                node.property("bootargs", b"mode=jit\0")
                    .property("linux,initrd-end", &cells(&[0x2000_0100]))
                    .property("linux,initrd-start", &cells(&[0, 0x2000_0000]))
            })
    });
    tree.bytes(&cells(&[9]));
    let strings = 72 + tree.structure.len() as u32;
    let header = cells(&[0xD00D_FEED, strings + tree.strings.len() as u32, 72, strings, 40, 17, 16, 0, 0, 0]);
    [header, cells(&[0, 0, 0, 0x1000, 0, 0, 0, 0]), tree.structure, tree.strings].concat()
}

#[test]
fn every_range_of_every_memory_node_is_read() {
    let tree = pi_tree();
    assert_eq!(Description::length(*tree.first_chunk().unwrap()), Some(tree.len()));
    let description = Description::parse(&tree).unwrap();
    assert_eq!(description.memory, [0..0x3B40_0000, 0x4000_0000..0xFC00_0000, 0x1_0000_0000..0x1_8000_0000]);
    assert_eq!(description.reserved, [0..0x1000, 0x3B00_0000..0x3B00_0400]);
    assert_eq!(description.initrd, 0x2000_0000..0x2000_0100);
    assert_eq!((description.command_line, description.cores), (&b"mode=jit"[..], Some(4)));
    assert!(description.facilities.has_rng200 && description.facilities.has_genet);
}

#[test]
fn damage_never_panics() {
    let tree = pi_tree();
    for at in 0..tree.len() {
        let mut damaged = tree.clone();
        damaged[at] ^= 0xFF;
        Description::parse(&damaged);
    }
    assert!((0..tree.len() / 2).all(|length| Description::parse(&tree[..length]).is_none()));
}
