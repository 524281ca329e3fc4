"""A frontend keeps its lists of users, groups, warehouses and dropped tables, and shows another's changes at once."""

import random

from harness import unique_name
from harness.tenant import Tenant

SEED = 23
STEPS = 60


def test_lists_follow_random_changes_through_either_frontend(root, root2):
    tenant, rng = Tenant.create(root), random.Random(SEED)
    users, groups, warehouses = {tenant.admin.id}, {}, set()

    for _ in range(STEPS):
        writer, reader = rng.choice([root, root2]), rng.choice([root, root2])
        others = sorted(users - {tenant.admin.id})
        match rng.randrange(7):
            case 0 if others:
                user = rng.choice(others)
                writer.delete(f"/_admin/users/{user}").ok()
                users.remove(user)
                groups = {group: members - {user} for group, members in groups.items()}
            case 1 if groups:
                group = rng.choice(sorted(groups))
                writer.delete(f"/_admin/groups/{group}").ok()
                del groups[group]
            case 2 if groups and others:
                group, user = rng.choice(sorted(groups)), rng.choice(others)
                writer.post(f"/_admin/groups/{group}/members", {"user_id": user}).ok()
                groups[group].add(user)
            case 3:
                groups[writer.create_group(tenant=tenant.name)["group_id"]] = set()
            case 4 if len(warehouses) < 2:
                warehouses.add(writer.create_warehouse(tenant=tenant.name).name)
            case 4:
                writer.delete(f"/_admin/warehouses/{warehouses.pop()}").ok()
            case _:
                users.add(writer.create_user(tenant=tenant.name).id)

        admin = reader.with_key(tenant.admin.key)
        assert {user["user_id"] for user in admin.get("/_admin/users").ok()["users"]} == users
        assert {each["group_id"]: set(each["members"]) for each in admin.get("/_admin/groups").ok()["groups"]} == groups
        assert {each["name"] for each in admin.get("/_admin/warehouses").ok()["warehouses"]} == warehouses


def drop_new_table(warehouse):
    table = warehouse.create_table()
    uuid = table.metadata()["table-uuid"]
    table.delete().ok()
    return uuid


def test_name_restores_the_last_table_that_any_frontend_has_dropped(root2, warehouse):
    elsewhere = warehouse.via(root2)
    elsewhere.restore("db.t").error(404)
    first, second = drop_new_table(warehouse), drop_new_table(warehouse)

    assert elsewhere.restore("db.t").ok()["table_uuid"] == second
    warehouse.table().rename(warehouse.table(name="other")).ok()
    assert elsewhere.restore("db.t").ok()["table_uuid"] == first


def test_dropped_table_of_a_deleted_warehouse_is_not_found_in_its_namesake(root, root2):
    name = unique_name("w")
    old = root.create_warehouse(name)
    drop_new_table(old)
    old.via(root2).table().get("/readers").ok()
    old.delete("/namespaces/db").ok()
    root.delete(f"/_admin/warehouses/{name}?keep-files=true").ok()

    new = root.create_warehouse(name, location=f"{old.location}/new")
    new.create_namespace()

    new.via(root2).table().get("/readers").error(404)
