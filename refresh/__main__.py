"""Writes every table again, and says which have changed."""

from eksready.catalogue.facts import FOLDER
from refresh import calendar, instances, output, policies


def main() -> None:
    tables = {
        **calendar.tables(),
        **instances.tables(),
        **policies.tables(),
    }
    for name, table in sorted(tables.items()):
        path = FOLDER / f"{name}.json"
        if not path.exists() or path.read_text(encoding="utf-8") != output.text_of(table):
            output.write(name, table)
            print(f"wrote {name}, as of {table.as_of}")
    print(f"{len(tables)} tables are current")


if __name__ == "__main__":
    main()
