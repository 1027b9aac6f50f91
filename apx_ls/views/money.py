"""Costs in words. They are estimates, and one that lacks a model's price says so."""

from apx_ls.db.prices import Bill

ESTIMATES = "Costs are estimates at list prices, not your bill."


def dollars(bill: Bill) -> str:
    """Empty where no tokens were recorded."""
    if bill.cost is None:
        return "no price" if bill.unpriced else ""
    amount = f"${bill.cost:,.{2 * (bill.cost < 99.995)}f}"
    if 0 < bill.cost < 0.005:
        amount = "under $0.01"
    return f"{amount} + unpriced" if bill.unpriced else amount
