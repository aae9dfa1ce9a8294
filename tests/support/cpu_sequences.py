"""Seeded sequences of pods for the test guest, and the settings that they run under."""

SETTINGS = [
    {},
    {"full_pcpus_only": True},
    {"topology_policy": "single-numa-node"},
    {"topology_policy": "restricted", "topology_scope": "pod", "reserved": "4-5"},
    {"topology_policy": "best-effort", "strict_reservation": False, "protect_shared_pool": False},
    {"policy_options": ["distribute-cpus-across-numa"], "strict_reservation": False, "protect_shared_pool": False},
    {"policy_options": ["distribute-cpus-across-cores"], "reserved": "2-3"},
    {"policy_options": ["prefer-align-cpus-by-uncorecache"], "strict_reservation": False, "protect_shared_pool": False},
    {"policy_options": ["align-by-socket"], "topology_policy": "restricted"},
    {"policy_options": ["distribute-cpus-across-numa"], "full_pcpus_only": True, "topology_policy": "best-effort"},
]


def sequence(random):
    workloads, present = [], []
    for index in range(6):
        if present and random.random() < 0.3:
            workloads.append({"name": present.pop(random.randrange(len(present))), "state": "absent"})
        shape = random.choice(
            [
                *[{"cpu": random.choice([1, 1, 2, 2, 3, 4, 5, 6])}] * 5,
                {"cpu": [random.choice([1, 2]), random.choice([1, 2, "500m"])]},
                {"cpu": random.choice([1, 2]), "init_cpu": random.choice([1, 2, 3])},
                {"cpu": random.choice([1, 2]), "sidecar_cpu": random.choice([1, "100m"])},
                {"cpu": random.choice(["1500m", "250m"])},
                random.choice([{"qos": "burstable", "cpu": random.choice([1, "200m"])}, {"qos": "besteffort"}]),
            ]
        )
        workloads.append({"name": f"pod{index}", **shape})
        present.append(f"pod{index}")
    return workloads
