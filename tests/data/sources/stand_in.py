"""A loopback stand-in for Yelp, Foursquare and Overpass that enforces their documented limits."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "made-up-test-key"


class StandIn(ThreadingHTTPServer):
    """Serves `places`. Each entry of `faults` takes the place of that call's answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.places, self.elements, self.calls, self.waits = [], [], [], []
        self.faults, self.quota, self.towns = {}, 10**6, []

    def matching(self, term):
        texts = (f"{p['name']} {p['kind']}".lower().replace("'", "") for p in self.places)
        term = term.lower().replace("'", "")
        return [p for p, text in zip(self.places, texts, strict=True) if term in text]

    def yelp(self, query, headers):
        limit, offset = int(query.get("limit", 20)), int(query.get("offset", 0))
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {
                "error": {"code": "TOKEN_INVALID", "description": headers["Authorization"]}
            }
        if len(self.calls) > self.quota:
            reset = {"RateLimit-Remaining": "0", "RateLimit-ResetTime": "2030-01-02T00:00:00+00:00"}
            return 429, {"error": {"code": "ACCESS_LIMIT_REACHED"}}, reset
        placed = "location" in query or {"latitude", "longitude"} <= set(query)
        if not placed or limit > 50 or limit + offset > 240 or int(query.get("radius", 0)) > 40000:
            return 400, {"error": {"code": "VALIDATION_ERROR"}}
        found = self.matching(query.get("term", ""))
        businesses = [
            {
                "id": p["id"],
                "name": p["name"],
                "url": f"https://yelp.test/biz/{p['id']}?adjust_creative=client",
                "categories": [{"alias": "x", "title": p["kind"]}],
                "coordinates": {"latitude": p["lat"], "longitude": p["lon"]},
                "location": {"city": p.get("city")},
            }
            | p.get("yelp", {})
            for p in found[offset : offset + limit]
        ]
        return 200, {"businesses": businesses, "total": min(len(found), 240)}

    def foursquare(self, query, headers):
        limit, start = int(query.get("limit", 10)), int(query.get("cursor", "c0")[1:])
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"message": "Invalid request token."}
        if len(self.calls) > self.quota:
            return 429, {"message": "Your account has no API credits remaining."}
        current = headers["X-Places-Api-Version"] == "2025-06-17"
        placed = "near" in query or "ll" in query
        if not (current and placed and 1 <= limit <= 50 and int(query.get("radius", 0)) <= 100000):
            return 400, {"message": "Bad request"}
        found, fields = self.matching(query.get("query", "")), query["fields"].split(",")
        places = [
            {
                "fsq_place_id": f"f{p['id']}",
                "name": p["name"],
                "categories": [{"fsq_category_id": "x", "name": p["kind"]}],
                "latitude": p["lat"],
                "longitude": p["lon"],
            }
            | p.get("foursquare", {})
            for p in found[start : start + limit]
        ]
        results = [{key: place[key] for key in fields if key in place} for place in places]
        link = f'<{self.url}/not-to-be-followed?cursor=c{start + limit}>; rel="next"'
        return 200, {"results": results}, {"link": link} if start + limit < len(found) else {}

    def overpass(self, query, headers):
        if not headers["User-Agent"].startswith("venue-ltr/"):
            return 406, "<html>Not Acceptable</html>"
        text = r'"(?:[^"\\\n]|\\.)*"'
        tags = rf"(?:\[{text}(?:[=~]{text})?\])+"
        statement = rf"nwr{tags}\((?:around:\d+,-?[\d.]+,-?[\d.]+|area\.city)\);"
        start = r"\[out:json\]\[timeout:\d+\];"
        towns = rf"{start}\((node{tags};)+\);foreach\(out;is_in;area\._{tags};out tags;\);"
        if re.fullmatch(towns, query["data"]):
            asked = re.findall(rf'\["(name[:a-z]*)"=({text})\]', query["data"])
            named = [
                t for t in self.towns if any(t[0]["tags"].get(k) == json.loads(v) for k, v in asked)
            ]
            return 200, {"elements": [element for town in named for element in town]}
        form = rf"{start}(area\(\d+\)->\.city;)?\(({statement})+\);out center;"
        if not re.fullmatch(form, query["data"]):
            return 400, "<html>parse error</html>"
        return 200, {"version": 0.6, "elements": self.elements}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(form or url.query))
        server.calls.append(query)
        fault = server.faults.get(len(server.calls))
        status, body, *headers = fault or getattr(server, url.path[1:])(query, self.headers)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for header in (
            {"Content-Type": kind, "Content-Length": len(data)} | dict(*headers)
        ).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
