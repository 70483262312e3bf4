from tests.support.properties import as_csv, pieces


def predict_quality_for_a_lot(user):
    def file(name, rows):
        return {"name": f"{user.device}-{name}.csv", "mimeType": "text/csv", "buffer": as_csv(rows)}

    def send(title, fields):
        with user.page.expect_event("load"):
            user.submit(title, fields, look=f"quality-{title.split()[0].lower()}")

    user.go("Line", "Quality")
    send("Fit a model", {"File": file("measured", pieces(40)), "Columns to predict from": "MOR, density"})
    user.sees("BP network makes the predictions", "#errors")
    user.look("quality-model")
    user.go("Line", "Lots")
    user.follow(user("#lots tbody a").last)
    send("Add measurements", {"File": file("new", [[80, 10, 500, 0], [80, 10, 900, 0]])})
    user.sees("Outside what was seen: Density", "#pieces")
    user.look("quality-result")
    user.follow(user('#heading a[href^="/lots/"]'))
    user.sees(f"{user.device}-new.csv", "#quality")


JOBS = (predict_quality_for_a_lot,)
