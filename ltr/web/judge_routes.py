"""The API of the user study."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi import Path as InPath

from ltr.experiments.study import Study
from ltr.web.guard import require_organiser
from ltr.web.messages import Comment, Grade, Joined, NewParticipant, NewRequest, Table
from ltr.web.userstudy.export import zipped_export
from ltr.web.userstudy.judging import Progress, Standing, UserStudy
from ltr.web.userstudy.store import Participant
from ltr.web.work_queue import Forked, WorkQueue

Position = Annotated[int, InPath(ge=1, le=1_000_000, description="In the pool, from 1.")]
Key = Annotated[str, Header(alias="X-Participant", description="The key given on joining.")]
Revision = Annotated[
    str | None,
    Query(description="Of the latest progress seen. If that is outdated, the status is 409."),
]

_JUDGMENT = "/requests/{query_id}/judgments/{position}"


def judge_routes(workers: Forked[UserStudy], source: Study, queue: WorkQueue) -> APIRouter:
    """The routes under `/api`."""
    router, study, store = APIRouter(tags=["Judge"]), workers.subject, workers.subject.store

    def participant(key: Key) -> Participant:
        return store.participant(key)

    holder = Depends(participant)

    @router.post("/participants", status_code=201)
    def join(profile: NewParticipant) -> Joined:
        """Join the study."""
        return Joined(key=study.join(profile))

    @router.get("/participant")
    def resume(person: Participant = holder) -> Standing:
        """Where a participant left off."""
        return study.standing(person)

    @router.put("/participant", status_code=204)
    def correct(profile: NewParticipant, person: Participant = holder) -> None:
        """Replace the likes and ratings of a participant who has no request yet."""
        study.correct(person, profile)

    @router.post("/requests", status_code=201)
    async def begin(
        situation: NewRequest, revision: Revision = None, person: Participant = holder
    ) -> Progress:
        """Pool every system's best venues for a place and time, and get the first to judge."""

        def first_venue() -> Progress:
            query_id = store.next_query_id(person.user_id)
            pool = workers.run(UserStudy.draw_pool, person, situation, query_id)
            return study.begin(pool, revision)

        return await queue.run(first_venue)

    @router.put(_JUDGMENT)
    def judge(
        query_id: str,
        position: Position,
        grade: Grade,
        revision: Revision = None,
        person: Participant = holder,
    ) -> Progress:
        """Grade a venue, and get the next. The grade is on disk before the reply is sent."""
        return study.judge(person, query_id, position, grade.grade, revision)

    @router.delete(_JUDGMENT)
    def undo(
        query_id: str, position: Position, revision: Revision = None, person: Participant = holder
    ) -> Progress:
        """Take a grade back."""
        return study.judge(person, query_id, position, None, revision)

    @router.put("/requests/{query_id}/comment")
    def comment(query_id: str, comment: Comment, person: Participant = holder) -> Progress:
        """Leave a comment on a request."""
        return study.comment(person, query_id, comment.text, comment.known)

    @router.get("/study")
    def participants() -> Table:
        """Finished pools by city, knowledge of the city and time of day."""
        sheet = study.participation()
        return Table(title=sheet.title, cells=sheet.cells(), notes=list(sheet.notes))

    @router.get("/study/export", response_class=Response)
    async def export(request: Request, unfinished: bool = False) -> Response:
        """The judgments as a zipped dataset folder for `ltr experiment`."""
        require_organiser(request, "download the judgments")
        archive = await queue.run(lambda: zipped_export(source, store.path, unfinished))
        download = {"content-disposition": 'attachment; filename="study.zip"'}
        return Response(archive, headers=download, media_type="application/zip")

    return router
