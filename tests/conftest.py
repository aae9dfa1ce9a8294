from hypothesis import HealthCheck, settings

from support.schema import schema_problems, schema_problems_so_far, simulator_log  # noqa: F401

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")
