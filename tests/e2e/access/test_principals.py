"""A rule for a principal that can match nobody is refused, wherever it is put."""

import json

import pytest

from e2e.spec.objects import View
from harness import unique_name
from harness.policies import allow, bind, deny, document, put_policy, unmatched
from harness.tenant import Tenant

NS = "/namespaces/db"


class Company:
    """A tenant with the user `ann`, the groups `sales-analysts` and `engineers`, a table and a view."""

    def __init__(self, root):
        self.tenant = Tenant.create(root)
        self.ann = self.tenant.client.create_user("ann")
        self.analysts = self.tenant.client.create_group(self.ann, name="sales-analysts")["arn"]
        self.engineers = self.tenant.client.create_group(name="engineers")["arn"]
        self.warehouse = root.create_warehouse(tenant=self.tenant.name)
        self.table = self.warehouse.create_table()
        View(self.warehouse).create().ok()

    def put_rule(self, place, principal):
        warehouse, policy = self.warehouse, document(deny(principal))
        properties = {"__policy": policy} if "policy" in place else {"__role:TableReader": json.dumps([principal])}
        match place:
            case "filter":
                rule = {"filter_name": "f", "principal_arns": [principal], "excluded_columns": ["name"]}
                return self.table.put("/data-filters", rule)
            case "role binding":
                return warehouse.put(f"{NS}/role-binding", {"role": "TableReader", "principals": [principal]})
            case "policy property" | "role property":
                return warehouse.post(f"{NS}/properties", {"updates": properties})
            case "new namespace's policy" | "new namespace's role":
                return warehouse.post("/namespaces", {"namespace": [unique_name("n")], "properties": properties})
        return warehouse.put(f"{place}/policy", {"policy": policy})


PLACES = [
    "filter",
    "role binding",
    "policy property",
    "role property",
    "new namespace's policy",
    "new namespace's role",
    "/catalog",
    NS,
    f"{NS}/tables/t",
    f"{NS}/views/v",
]


@pytest.fixture(scope="module")
def company(cluster):
    return Company(cluster.client())


@pytest.mark.parametrize("place", PLACES)
def test_misspelled_principal_is_refused_with_the_nearest_that_exists(company, place):
    analysts, ann = company.analysts, company.ann.arn
    for wrong, meant in [
        (analysts.replace("analysts", "analyts"), analysts),
        (analysts.replace("sales-analysts", "Sales-Analysts"), analysts),
        (analysts.replace(":group/", ":user/"), analysts),
        (ann.replace("/ann", "/Ann"), ann),
        (ann.replace(":user/", ":group/"), ann),
    ]:
        company.put_rule(place, wrong).error(400, "BadRequestException", f"did you mean {meant}?")
    company.put_rule(place, analysts).ok()


@pytest.mark.parametrize("name", ["quickbooks", "planning-team", "s"])
def test_unrelated_principal_is_not_suggested(company, name):
    reply = company.put_rule("/catalog", company.ann.arn.replace("/ann", f"/{name}"))
    assert "did you mean" not in reply.error(400, containing="does not exist")


@pytest.mark.parametrize("place", PLACES)
def test_principal_that_cannot_reach_the_warehouse_is_refused(company, root, place):
    for wrong in [
        root.create_group()["arn"],
        f"{company.analysts},{company.engineers}",
        f"{company.analysts} {company.engineers}",
        "arn:obio:iam::oidc:group/analysts",
        "arn:obio:iam::oidc:user/ann",
    ]:
        company.put_rule(place, wrong).error(400, "BadRequestException")


def test_refusal_tells_nothing_of_another_tenant(company, rival):
    real = rival.client.create_group(name="payroll")["arn"]
    missing = real.replace("payroll", "payrole")
    said = [company.put_rule("/catalog", arn).error(400).replace(arn, "ARN") for arn in (real, missing)]
    assert said[0] == said[1] and "payroll" not in said[1]


def test_misspelled_user_name_in_a_condition_is_refused(company):
    def put(operator, name):
        statement = deny("*", Condition={operator: {"aws:username": name}})
        return company.warehouse.put("/catalog/policy", {"policy": document(statement)})

    put("StringEquals", "anne").error(400, containing="did you mean")
    put("StringEquals", "ann").ok()
    put("StringEqualsIgnoreCase", "ANN").ok()
    put("StringLike", "contractor-*").ok()


def test_tenants_admin_must_be_someone_who_can_sign_in(root, company):
    admins = f"/_admin/tenants/{company.tenant.name}/admins"
    root.post(admins, {"user_arn": "arn:obio:iam::oidc:group/leads"}).error(400)


def test_providers_principal_is_taken_only_in_a_tenant_that_its_callers_reach(make_standalone, provider):
    root = make_standalone(None, flags=provider.flags).client()
    policy = {"policy": document(deny("arn:obio:iam::oidc:group/contractors"))}
    root.create_warehouse().put("/catalog/policy", policy).ok()
    root.create_warehouse(tenant=root.create_tenant()).put("/catalog/policy", policy).error(400, containing="tenant")


def test_rules_of_a_deleted_user_keep_loading_and_are_listed(root, warehouse, table, alice):
    gone = root.create_user()
    put_policy(table, deny(gone.arn), allow(alice.arn))
    bind(warehouse, "TableReader", gone.arn)
    table.put("/data-filters", {"filter_name": "f", "principal_arns": [gone.arn], "allowed_columns": ["id"]}).ok()
    assert unmatched(warehouse) == []

    root.delete(f"/_admin/users/{gone.id}").ok()

    table.via(alice.client).get().ok()
    listed = unmatched(warehouse)
    assert sorted((one["kind"], one["namespace"], one["name"], one["rule"]) for one in listed) == [
        ("namespace", ["db"], None, "role TableReader"),
        ("table", ["db"], "t", "filter f"),
        ("table", ["db"], "t", "policy"),
    ]
    assert all(gone.name in one["problem"] for one in listed)


def test_role_may_keep_a_deleted_user_but_not_gain_one(root, warehouse, table, alice):
    gone = root.create_user()
    bind(warehouse, "TableReader", gone.arn)
    root.delete(f"/_admin/users/{gone.id}").ok()

    bind(warehouse, "TableReader", gone.arn, alice.arn)

    table.via(alice.client).get().ok()
    warehouse.put(f"{NS}/role-binding", {"role": "TableWriter", "principals": [gone.arn]}).error(400)
