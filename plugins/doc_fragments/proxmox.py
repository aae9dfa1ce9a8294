from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  api_host:
    description:
      - One or more nodes of the cluster, as a list or separated by commas. When one is down, the next is tried.
      - Each is a name or an address, optionally with a port, or the URL of the web interface.
      - Defaults to E(PROXMOX_HOST). One of the two is needed to reach the API.
    type: list
    elements: str
  api_port:
    description: The port of each host that names none. Defaults to E(PROXMOX_PORT), then to 8006.
    type: int
  api_user:
    description: The user, with its realm, such as V(evenkeel@pve). Defaults to E(PROXMOX_USER).
    type: str
  api_password:
    description: The user's password. Not used where a token is given. Defaults to E(PROXMOX_PASSWORD).
    type: str
  api_otp:
    description:
      - A time-based one-time password, for a user with two factors. Defaults to E(PROXMOX_OTP).
      - Each task logs in anew, so a playbook of several tasks needs a token instead.
    type: str
  api_token_id:
    description: The API token's name, alone or as C(user@realm!name). Defaults to E(PROXMOX_TOKEN_ID).
    type: str
  api_token_secret:
    description: The API token's secret. Defaults to E(PROXMOX_TOKEN_SECRET).
    type: str
  api_timeout:
    description: Seconds to wait for each reply. Can be set with E(PROXMOX_API_TIMEOUT).
    type: int
    default: 30
  validate_certs:
    description: Whether to verify the host's TLS certificate. Can be set with E(PROXMOX_VALIDATE_CERTS).
    type: bool
    default: true
  ca_path:
    description:
      - The certificate authority to trust instead of the system's, such as a copy of C(/etc/pve/pve-root-ca.pem).
      - Defaults to E(PROXMOX_CA_PATH).
    type: path
requirements:
  - proxmoxer >= 2.3
  - requests
"""
