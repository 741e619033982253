"""The domains that a saved model can name. A new one is added to `DOMAINS`."""

from xlsp.domains.base import Domain
from xlsp.domains.geoquery.domain import GeoQueryDomain
from xlsp.domains.sqlite import SqliteDomain

DOMAINS: dict[str, type[Domain]] = {x.name: x for x in (GeoQueryDomain, SqliteDomain)}
