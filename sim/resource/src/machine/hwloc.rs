//! Reads a node from hwloc's XML, of version 1 or 2, as `lstopo --of xml` writes it.

use std::rc::Rc;

use hiersim_base::input::InputError;
use roxmltree::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    hosts::{Host, Part},
    load::{LoadFormat, LoadOptions},
    xml::Xml,
};
use crate::jobspec::IdSet;

/// What Flux schedules, directly beneath the node, and its memory.
pub(super) const SCHEDULED_TYPES: [&str; 3] = ["core", "gpu", "memory"];
/// What Fluxion's reader keeps unless it is given a list.
#[rustfmt::skip]
pub(super) const FLUXION_TYPES: [&str; 10] = [
    "group", "numanode", "socket", "L1cache", "L2cache", "L3cache", "core", "pu", "gpu", "storage",
];
/// How hwloc's names for compute devices begin. A display adapter is `card0` or `renderD128`.
const GPU_BACKENDS: [&str; 5] = ["cuda", "nvml", "rsmi", "opencl", "ze"];

/// Each machine in the file, with only the `kept` types in it. A file usually has one.
pub(super) fn read_hosts(xml: &Xml, options: &LoadOptions) -> Result<Vec<Host>, InputError> {
    let kept = options.hwloc_types();
    let root = xml.document.root_element();
    let is_version_1 = !root.has_attribute("version");
    let mut hosts = Vec::new();
    for machine in root.descendants().filter(|&n| object_type(n) == "Machine") {
        let objects = || machine.descendants().filter(|n| n.has_tag_name("object"));
        let cores = objects().filter(|&n| object_type(n) == "Core").count() as u64;
        let mut walk = Walk {
            kept,
            has_cores: cores > 0,
            counts: FxHashMap::default(),
            gpu_ids: FxHashSet::default(),
            backends: FxHashMap::default(),
        };
        let mut parts = walk.parts_in(&Object::new(machine, is_version_1));
        // Fluxion's reader sees only what a library reports.
        if kept.contains(&"gpu") && options.format != Some(LoadFormat::Hwloc) {
            let unused = (0..).filter(|id| !walk.gpu_ids.contains(id));
            let ids = IdSet::sorted(unused.take(unreported_gpus(machine)));
            parts.push(Part {
                is_ranked: false,
                ..Part::new("gpu", ids)
            });
        }
        let bytes = objects().filter_map(|n| number(n.attribute("local_memory")));
        let megabytes = Some(bytes.fold(0, u64::saturating_add) >> 20)
            .filter(|&megabytes| megabytes > 0 && kept.contains(&"memory"));
        parts.extend(megabytes.map(Part::memory));
        let name = info(machine, "HostName").filter(|name| !name.is_empty());
        hosts.push(Host {
            name: name.unwrap_or("node0").to_owned(),
            parts: Rc::from(parts),
            megabytes,
            ..Host::default()
        });
    }
    if hosts.is_empty() {
        Err(InputError::new(
            "this is hwloc's XML, but it has no object of type Machine",
            "write it again with `lstopo --of xml`",
        )
        .at_line(xml.line(root)))
    } else {
        Ok(hosts)
    }
}

/// The library that reports a device, if it is a GPU.
fn backend(device: Node) -> Option<&'static str> {
    let name = device.attribute("name")?;
    GPU_BACKENDS.into_iter().find(|backend| {
        let rest = name.strip_prefix(backend);
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    })
}

/// Counts the GPUs that are only PCI devices, as when `lstopo` lacks the vendor's library.
fn unreported_gpus(machine: Node) -> usize {
    const NVIDIA: &str = "[10de";
    const AMD: &str = "[1002";
    let is_reported = |&device: &Node| object_type(device) == "OSDev" && backend(device).is_some();
    let reported: Vec<Node> = machine.descendants().filter(is_reported).collect();
    let is_on_pci = |device: &Node| device.ancestors().any(|n| object_type(n) == "PCIDev");
    // One that was reported without its place could be any of the PCI devices.
    if !reported.iter().all(is_on_pci) {
        return 0;
    }
    let is_gpu = |device: &Node| {
        let mut words = device.attribute("pci_type").unwrap_or("").split([' ', ':']);
        match (words.next(), words.next()) {
            (Some("0302" | "0380"), _) | (Some("1200"), Some(AMD)) => true,
            // A server's console is a VGA device too, but never NVIDIA's.
            (Some("0300"), Some(NVIDIA)) => reported.is_empty(),
            _ => false,
        }
    };
    // Further functions of a device are virtual parts of it.
    let is_whole = |device: &Node| {
        device
            .attribute("pci_busid")
            .is_none_or(|id| id.ends_with(".0"))
    };
    let devices = machine
        .descendants()
        .filter(|&n| object_type(n) == "PCIDev");
    let bare = devices.filter(|device| !device.descendants().any(|n| is_reported(&n)));
    bare.filter(is_gpu).filter(is_whole).count()
}

fn object_type<'a>(element: Node<'a, 'a>) -> &'a str {
    let stated = element.attribute("type");
    stated
        .filter(|_| element.has_tag_name("object"))
        .unwrap_or("")
}

fn info<'a>(element: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    let mut infos = element.children().filter(|n| n.has_tag_name("info"));
    infos
        .find(|n| n.attribute("name") == Some(name))?
        .attribute("value")
}

fn number(text: Option<&str>) -> Option<u64> {
    text?.parse().ok()
}

/// An object as hwloc 2 presents it, which decides what lies beneath what.
struct Object<'a> {
    /// As in version 2.
    hwloc_type: &'a str,
    element: Node<'a, 'a>,
    /// Those that hold processors.
    children: Vec<Object<'a>>,
    memories: Vec<Object<'a>>,
    devices: Vec<Object<'a>>,
}

impl<'a> Object<'a> {
    fn new(element: Node<'a, 'a>, is_version_1: bool) -> Object<'a> {
        let hwloc_type = match (object_type(element), element.attribute("depth")) {
            ("Socket", _) => "Package",
            ("Cache", _) if element.attribute("cache_type") == Some("2") => "L1iCache",
            ("Cache", Some("1")) => "L1Cache",
            ("Cache", Some("2")) => "L2Cache",
            ("Cache", Some("3")) => "L3Cache",
            (stated, _) => stated,
        };
        let mut object = Object::childless(hwloc_type, element);
        // In version 1 a NUMA node holds its processors. In version 2 it hangs from their group.
        if is_version_1 && hwloc_type == "NUMANode" {
            object.hwloc_type = "Group";
            object.memories.push(Object::childless(hwloc_type, element));
        }
        for inner in element.children().filter(|n| n.has_tag_name("object")) {
            let inner = Object::new(inner, is_version_1);
            match inner.hwloc_type {
                "NUMANode" | "MemCache" => object.memories.push(inner),
                "Bridge" | "PCIDev" | "OSDev" | "Misc" => object.devices.push(inner),
                _ => object.children.push(inner),
            }
        }
        object.merge_with_only_child();
        object
    }

    fn childless(hwloc_type: &'a str, element: Node<'a, 'a>) -> Object<'a> {
        Object {
            hwloc_type,
            element,
            children: Vec::new(),
            memories: Vec::new(),
            devices: Vec::new(),
        }
    }

    /// hwloc drops a group or a cache that divides nothing.
    fn merge_with_only_child(&mut self) {
        const ESSENTIAL: u8 = 3;
        let worth = |object: &Object| match object.hwloc_type {
            "Group" => 0,
            name if name.ends_with("iCache") => 1,
            name if name.ends_with("Cache") => 2,
            _ => ESSENTIAL,
        };
        while matches!(&self.children[..], [only] if worth(self).min(worth(only)) < ESSENTIAL) {
            let only = self.children.remove(0);
            if worth(&only) > worth(self) {
                (self.hwloc_type, self.element) = (only.hwloc_type, only.element);
            }
            self.children = only.children;
            self.memories.extend(only.memories);
            self.devices.extend(only.devices);
        }
    }
}

struct Walk<'a> {
    kept: &'a [&'a str],
    /// Without cores, as in some virtual machines, each hardware thread stands for one.
    has_cores: bool,
    /// Of each hwloc type so far, which is the next one's logical index.
    counts: FxHashMap<&'a str, u64>,
    gpu_ids: FxHashSet<u64>,
    /// By PCI device: the first library that reported it. Others report the same GPU again.
    backends: FxHashMap<roxmltree::NodeId, &'a str>,
}

impl<'a> Walk<'a> {
    /// What lies beneath an object that is not kept moves up.
    fn parts_in(&mut self, holder: &Object<'a>) -> Vec<Part> {
        let mut parts = Vec::new();
        for object in [&holder.children, &holder.memories, &holder.devices]
            .into_iter()
            .flatten()
        {
            let part = self.part(object);
            let inside = match object.hwloc_type {
                // The parts of a GPU are not GPUs.
                "OSDev" => Vec::new(),
                _ => self.parts_in(object),
            };
            match part.filter(|part| self.kept.contains(&&*part.basename)) {
                Some(part) => parts.push(Part {
                    inside,
                    is_ranked: false,
                    ..part
                }),
                None => parts.extend(inside),
            }
        }
        parts
    }

    fn part(&mut self, object: &Object<'a>) -> Option<Part> {
        let count = self.counts.entry(object.hwloc_type).or_default();
        let ids = IdSet::sorted([*count]);
        *count += 1;
        let element = object.element;
        Some(match object.hwloc_type {
            "Group" => Part::new("group", ids),
            "NUMANode" => Part::new("numanode", ids),
            "Package" => Part::new("socket", ids),
            "Core" => Part::new("core", ids),
            "PU" => Part::new(if self.has_cores { "pu" } else { "core" }, ids),
            "L1Cache" | "L2Cache" | "L3Cache" => Part {
                basename: object.hwloc_type.replace('C', "c"),
                size: number(element.attribute("cache_size"))? / 1024,
                ..Part::new("cache", ids)
            },
            "OSDev" if element.attribute("osdev_type") == Some("0") => {
                let device = info(element, "LinuxDeviceID").unwrap_or("-1");
                Part {
                    // From kilobytes to gigabytes.
                    size: number(info(element, "Size"))? / 1_000_000,
                    properties: [("LinuxDeviceID".to_owned(), device.to_owned())].into(),
                    ..Part::new("storage", ids)
                }
            }
            "OSDev" => Part::new("gpu", IdSet::sorted([self.gpu_id(element)?])),
            _ => return None,
        })
    }

    /// The number that ends the device's name, if it is a GPU that has not been seen.
    fn gpu_id(&mut self, device: Node<'a, 'a>) -> Option<u64> {
        let name = device.attribute("name")?;
        let backend = backend(device)?;
        if *self
            .backends
            .entry(device.parent()?.id())
            .or_insert(backend)
            != backend
        {
            return None;
        }
        let digits = name.rsplit(|c: char| !c.is_ascii_digit()).next();
        let stated = number(digits).unwrap_or(0).min(u16::MAX.into());
        (stated..).find(|&id| self.gpu_ids.insert(id))
    }
}
